#!/bin/sh
# Builds an archive for each platform, and SHA256SUMS.
#
#   scripts/release.sh [VERSION]     the default is what `git describe` says
#
# PLATFORMS, DIST, CGO_ENABLED and GOFLAGS come from the environment, if it has them.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
version=${1:-$(git -C "$root" describe --tags --always --dirty)}
: "${PLATFORMS:=linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}"
: "${DIST:=$root/dist}"
export CGO_ENABLED="${CGO_ENABLED-0}" GOFLAGS="${GOFLAGS--trimpath}"

case $version in
*[!A-Za-z0-9._+-]*)
	echo "a version may hold only letters, digits and . _ + -" >&2
	exit 2
	;;
esac

mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$root"

for platform in $PLATFORMS; do
	os=${platform%/*} arch=${platform#*/}
	name=undercover-$version-$os-$arch
	mkdir "$stage/$name"
	GOOS=$os GOARCH=$arch go build -ldflags "-s -w -X main.release=$version" -o "$stage/$name/" ./cmd/undercover
	# Only tracked files, which leaves out the data and secrets of an example that was run in place.
	git ls-files -z '*.md' 'LICENSE*' docs examples | tar -c -f - --null -T - | tar -x -f - -C "$stage/$name"
	if [ "$os" = windows ]; then
		rm -f "$DIST/$name.zip"
		(cd "$stage" && zip -qr "$DIST/$name.zip" "$name")
	else
		tar -c -z -f "$DIST/$name.tar.gz" -C "$stage" "$name"
	fi
	echo "built $name"
done

cd "$DIST"
shasum -a 256 "undercover-$version"-* >SHA256SUMS
