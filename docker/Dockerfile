# From the repository's root: docker build -f docker/Dockerfile -t undercover .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH VERSION=dev
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/undercover ./cmd/undercover \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/undercover /usr/local/bin/undercover
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# Both listeners are off loopback here, so the config needs callers, one of them with the role admin.
ENV UNDERCOVER_CONFIG=/config UNDERCOVER_DATA=/data/engine UNDERCOVER_LISTEN=:8081 UNDERCOVER_ADMIN_LISTEN=:8082
WORKDIR /data
VOLUME /data
EXPOSE 8081 8082
HEALTHCHECK --interval=10s --start-period=30s CMD ["undercover", "ready"]
ENTRYPOINT ["undercover"]
CMD ["serve"]
