package observe

import (
	"context"
	"net/http"
	"strconv"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/undercover/undercover/internal/job"
)

const (
	parentHeader = "traceparent"
	stateHeader  = "tracestate"
)

var (
	tracer = otel.Tracer("github.com/undercover/undercover")
	w3c    propagation.TraceContext

	server   = trace.WithSpanKind(trace.SpanKindServer)
	consumer = trace.WithSpanKind(trace.SpanKindConsumer)
	client   = trace.WithSpanKind(trace.SpanKindClient)
)

// Receiving is called around a request to the inbound listener. The route is its pattern, which is
// empty if none matched.
func Receiving(r *http.Request, route string) (_ context.Context, end func(status int)) {
	ctx, span := tracer.Start(w3c.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), "receive "+route, server)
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
