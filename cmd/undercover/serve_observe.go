package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/undercover/undercover/api"
	"github.com/undercover/undercover/internal/config"
)

// flushTimeout is how long a process that stops waits for the collector to take its last spans.
const flushTimeout = 3 * time.Second

// observe exports traces, if OpenTelemetry's standard variables ask for it.
func (p *process) observe(ctx context.Context) error {
	exporter, err := spanExporter(ctx)
	// The embedded engine reads this too, and would export a span for each of its own requests.
	_ = os.Unsetenv("OTEL_TRACES_EXPORTER")
	if exporter == nil || err != nil {
		return err
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "undercover")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(reporting{exporter, p}), sdktrace.WithResource(service))
	otel.SetTracerProvider(provider)
	p.onStop(func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			p.logger.Warn("the last spans weren't exported", "error", err)
		}
	})
	return nil
}

// spanExporter returns nil unless the environment names an exporter or an endpoint.
func spanExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	otlp := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch name := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), name == "none", name == "" && otlp("ENDPOINT") == "":
		return nil, nil
	case name != "" && name != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER takes otlp or none, not %q", name)
	}
	switch protocol := strings.ToLower(otlp("PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL takes http/protobuf or grpc, not %q", protocol)
	}
}

// reporting logs an exporter's failures itself, as the embedded engine replaces the global handler.
type reporting struct {
	sdktrace.SpanExporter
	process *process
}

func (r reporting) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := r.SpanExporter.ExportSpans(ctx, spans); err != nil {
		r.process.logger.Warn("can't export spans", "spans", len(spans), "error", err)
	}
	return nil
}

// monitor serves health and metrics for a process that has no admin listener. It never takes the
// default address, which an API process on the same machine needs.
func (p *process) monitor(ctx context.Context, cfg *config.Config, server *api.Server) (err error) {
	const variable = "UNDERCOVER_ADMIN_LISTEN"
	if os.Getenv(variable) == "" {
		return nil
	}
	var bound ports
	if bound.admin, err = p.bindOne(ctx, variable, p.AdminListen); err != nil {
		return err
	}
	if err := bound.guardedBy(cfg); err != nil {
		return err
	}
	p.monitored = bound
	p.listen(bound.admin, server.Monitor())
	return nil
}
