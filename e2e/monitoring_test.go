package e2e

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const monitoringConfig = receiverConfig + `
queues:
  held: {concurrency: 2}
agents:
  order:
    steps:
      - call: out
        body: ${ input }
  relay:
    steps:
      - emit: order
        body: ${ input }
  outbox:
    steps:
      - call: out
        mode: queue
  later:
    queue: held
    steps:
      - log: later
`

const (
	sendersTrace       = "4bf92f3577b34da6a3ce929d0e0e4736"
	sendersSpan        = "00f067aa0ba902b7"
	sendersTraceparent = "00-" + sendersTrace + "-" + sendersSpan + "-01"
)

func TestMetricsAndTraceContextWithoutAnExporter(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.Number == 1 {
			w.WriteHeader(http.StatusBadGateway)
		} else if call.Body == `["bad"]` {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	hub := hubtest.Start(t, monitoringConfig, "RECEIVER", receiver.URL)
	metrics := func() string { return hub.Operate(http.MethodGet, "/metrics", "").Body }
	const order = `{agent="order",connector="",integration="",queue="async"} `
	require.Contains(t, metrics(), "undercover_jobs_broken_total"+order+"0\n")

	// Each attempt carries the sender's context, also through a job that another made.
	hub.Send("relay", `{}`, "traceparent", sendersTraceparent, "tracestate", "shop=7")
	for _, call := range receiver.Await(2) {
		require.Equal(t, sendersTraceparent, call.Header.Get("traceparent"))
		require.Equal(t, "shop=7", call.Header.Get("tracestate"))
	}
	broken := hub.Send("order", `["bad"]`, "traceparent", "not one", "Idempotency-Key", "k")
	hub.Send("order", `["bad"]`, "Idempotency-Key", "k")
	require.Empty(t, receiver.Await(3)[2].Header.Get("traceparent"))
	hub.Post("/events/unknown", "")
	hub.Must(http.MethodPost, "/queues/held/pause", "", nil)
	queued := hub.Send("later", "")
	hub.AwaitJobs("status=broken", 1)
	done := hub.AwaitJobs("status=done", 2)[0].ID

	scraped := metrics()
	for _, sample := range []string{
		"jobs_accepted_total" + order + "2", "jobs_done_total" + order + "1", "jobs_broken_total" + order + "1", "jobs_retries_total" + order + "1",
		`job_duration_seconds_count{queue="async"} 2`,
		`call_duration_seconds_count{connector="out",outcome="ok"} 1`,
		`call_duration_seconds_count{connector="out",outcome="failed"} 1`,
		`call_duration_seconds_count{connector="out",outcome="refused"} 1`,
		`requests_total{route="/events/*message",status="202"} 4`, `requests_total{route="/events/*message",status="404"} 1`,
		`queue_depth{queue="held"} 1`, `queue_paused{queue="held"} 1`, `queue_broken{queue="async"} 1`,
		`queue_oldest_age_seconds{queue="async"} 0`, "temporal_up 1", "config_refused 0",
	} {
		require.Contains(t, scraped, "\nundercover_"+sample+"\n")
	}
	require.Regexp(t, `queue_oldest_age_seconds{queue="held"} [0.]*[1-9]`, scraped)

	hub.Send("outbox", "", "traceparent", sendersTraceparent)
	require.Equal(t, sendersTraceparent, receiver.Await(4)[3].Header.Get("traceparent"), "a queued call")

	t.Run("the docs name every metric", func(t *testing.T) {
		docs, err := os.ReadFile(hubtest.Root() + "/docs/monitoring.md")
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`# TYPE (undercover_\w+)`).FindAllStringSubmatch(scraped, -1) {
			require.Contains(t, string(docs), "`"+name[1]+"`")
		}
	})

	t.Run("answers fit the OpenAPI documents", func(t *testing.T) {
		admin := hub.Operate(http.MethodGet, "/openapi.json", "")
		inbound := hub.Inbound(http.MethodGet, "/openapi.json", "")
		fitsOpenAPI(t, inbound, "post", "/events/{message}", "200", hub.Post("/events/order?wait=1m", `["bad"]`))
		fitsOpenAPI(t, inbound, "post", "/events/{message}", "default", hub.Post("/events/unknown", ""))
		for _, id := range []string{broken, queued, done} {
			fitsOpenAPI(t, admin, "get", "/jobs/{id}", "200", hub.Operate(http.MethodGet, "/jobs/"+id, ""))
		}
		for _, path := range []string{"/jobs", "/agents", "/queues", "/config"} {
			fitsOpenAPI(t, admin, "get", path, "200", hub.Operate(http.MethodGet, path, ""))
		}
		fitsOpenAPI(t, admin, "post", "/jobs/requeue", "200", hub.Operate(http.MethodPost, "/jobs/requeue", ""))
	})

	t.Run("a worker tells its health, and that Temporal has gone", func(t *testing.T) {
		worker := hub.Join("--only", "worker")
		status := func(path string) int { return worker.Operate(http.MethodGet, path, "").Status }
		require.Equal(t, http.StatusOK, status("/readyz"))
		require.Equal(t, http.StatusNotFound, status("/jobs"))
		hub.Kill()
		require.Equal(t, http.StatusServiceUnavailable, status("/readyz"))
		require.Equal(t, http.StatusOK, status("/healthz"))
		scraped := worker.Operate(http.MethodGet, "/metrics", "").Body
		require.Contains(t, scraped, "undercover_temporal_up 0")
		require.NotContains(t, scraped, "undercover_queue_depth")
	})
}

// fitsOpenAPI checks an answer against its schema, and that the schema names each of its fields.
func fitsOpenAPI(t *testing.T, document hubtest.Response, method, path, status string, answer hubtest.Response) {
	t.Helper()
	strict, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.ReplaceAll(document.Body, `"properties":`, `"additionalProperties":false,"properties":`)))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	escape := strings.NewReplacer("/", "~1").Replace
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("openapi.json", strict))
	schema, err := compiler.Compile("openapi.json#/paths/" + escape(path) + "/" + method + "/responses/" + status +
		"/content/" + escape(answer.Header.Get("Content-Type")) + "/schema")
	require.NoError(t, err)
	body, err := jsonschema.UnmarshalJSON(strings.NewReader(answer.Body))
	require.NoError(t, err)
	require.NoError(t, schema.Validate(body), answer.Body)
	require.Error(t, schema.Validate(map[string]any{}))
}

func TestSpansLeadFromSenderToReceiver(t *testing.T) {
	t.Parallel()
	collector := hubtest.NewReceiver(t, nil)
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, _ hubtest.Call) { w.WriteHeader(http.StatusBadRequest) })
	hub := hubtest.Start(t, monitoringConfig, "RECEIVER", receiver.URL,
		"OTEL_TRACES_EXPORTER", "otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	hub.Send("relay", `{}`, "traceparent", sendersTraceparent)
	arrived := strings.Split(receiver.Await(1)[0].Header.Get("traceparent"), "-")
	require.Equal(t, sendersTrace, arrived[1])
	hub.Await(hub.AwaitJobs("agent=order", 1)[0].ID, job.Broken)
	require.Zero(t, hub.Signal(os.Interrupt), "stopping exports the last spans")

	spans := map[string]*tracepb.Span{}
	for _, export := range collector.Calls() {
		var request collectorpb.ExportTraceServiceRequest
		require.NoError(t, proto.Unmarshal([]byte(export.Body), &request))
		require.NotContains(t, export.Body, receiver.URL)
		for _, span := range request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			require.Equal(t, sendersTrace, hex.EncodeToString(span.GetTraceId()), span.GetName())
			spans[hex.EncodeToString(span.GetSpanId())] = span
		}
	}
	var chain []string
	for at := arrived[2]; at != sendersSpan; at = hex.EncodeToString(spans[at].GetParentSpanId()) {
		require.Contains(t, spans, at)
		chain = append(chain, spans[at].GetName()+": "+spans[at].GetStatus().GetMessage())
	}
	require.Equal(t, []string{"call out: ", "job order: out answered 400 Bad Request", "job relay: ", "receive /events/*message: "}, chain)

	hub.Env["OTEL_TRACES_EXPORTER"] = "zipkin"
	output, code := hub.Try("serve")
	require.NotZero(t, code)
	require.Contains(t, output, `OTEL_TRACES_EXPORTER takes otlp or none, not "zipkin"`)
}

func TestManyQueuesTakeFewListRequests(t *testing.T) {
	t.Parallel()
	config := "agents: {breaks: {queue: q7, output: '${ input.n + 1 }'}}\nqueues:\n"
	for n := range 25 {
		config += fmt.Sprintf("  q%d: {}\n", n)
	}
	hub := hubtest.Start(t, config)
	var requests atomic.Int32
	count := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if strings.HasSuffix(method, "WorkflowExecutions") {
			requests.Add(1)
		}
		return next(ctx, method, request, reply, conn, options...)
	}
	temporal, err := client.Dial(client.Options{
		HostPort: hub.Temporal, ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(count)}},
	})
	require.NoError(t, err)
	defer temporal.Close()
	operator := newStarter(t, temporal, config, starter.Options{})

	// The second is more than a page.
	for _, c := range []struct{ more, broken, requests int }{{3, 3, 1}, {1000, 1003, 3}} {
		ndjson(t, hub, "breaks", c.more, func(int) string { return `{"n":"none"}` })
		hub.AwaitJobs("status=broken", c.broken)
		requests.Store(0)
		queues, err := operator.Queues(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, c.requests, requests.Load())
		for _, q := range queues {
			require.Equal(t, map[string]int{"q7": c.broken}[q.Name], q.Broken, q.Name)
		}
	}
}
