package observe

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	parentHeader = "traceparent"
	stateHeader  = "tracestate"
)

var (
	tracer = otel.Tracer("github.com/undercover/undercover")
	w3c    propagation.TraceContext
	noSpan = trace.SpanFromContext(context.Background())

	server   = trace.WithSpanKind(trace.SpanKindServer)
	consumer = trace.WithSpanKind(trace.SpanKindConsumer)
	client   = trace.WithSpanKind(trace.SpanKindClient)
)

// unset is the provider that OpenTelemetry has until a program sets one, or nil if one was set before this ran.
var unset = func() trace.TracerProvider {
	if provider := otel.GetTracerProvider(); fmt.Sprintf("%T", provider) == "*global.tracerProvider" {
		return provider
	}
	return nil
}()

// startSpan starts a span with a name of two words. Without a provider it makes none, and ctx carries on its trace.
func startSpan(ctx context.Context, kind trace.SpanStartOption, verb, name string) (context.Context, trace.Span) {
	if otel.GetTracerProvider() == unset {
		return ctx, noSpan
	}
	return tracer.Start(ctx, verb+" "+name, kind)
}

// Receiving is called around a request to the inbound listener. The route is its pattern, which is
// empty if none matched.
func Receiving(r *http.Request, route string) (_ context.Context, end func(status int)) {
	ctx, span := startSpan(w3c.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), server, "receive", route)
	return ctx, func(status int) {
		requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
		if span.IsRecording() {
			span.SetAttributes(
				attribute.String("http.request.method", r.Method), attribute.String("http.route", route),
				attribute.String("url.path", r.URL.Path), attribute.Int("http.response.status_code", status),
			)
		}
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

// TraceOf returns the trace context for a job that is accepted now.
func TraceOf(ctx context.Context) job.Trace {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return job.Trace{}
	}
	carrier := propagation.MapCarrier{}
	w3c.Inject(ctx, carrier)
	return job.Trace{Parent: carrier[parentHeader], State: carrier[stateHeader]}
}

// continued goes on with a job's trace, or else with one that a broker's message named.
func continued(ctx context.Context, j *job.Job) context.Context {
	if j.Trace.Parent != "" {
		return w3c.Extract(ctx, propagation.MapCarrier{parentHeader: j.Trace.Parent, stateHeader: j.Trace.State})
	} else if j.Event.Headers[parentHeader] != "" {
		return w3c.Extract(ctx, propagation.MapCarrier(j.Event.Headers))
	}
	return ctx
}

// Inject adds the trace context to an outbound request, unless the config gave it one.
func Inject(ctx context.Context, header http.Header) {
	if trace.SpanContextFromContext(ctx).IsValid() && header.Get(parentHeader) == "" {
		w3c.Inject(ctx, propagation.HeaderCarrier(header))
	}
}
