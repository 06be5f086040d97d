package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const jobsConfig = receiverConfig + `
  patient:
    http: ${ env.RECEIVER }
    retry: {delay: 1h}
  limited:
    http: ${ env.RECEIVER }
    retry: {delay: 10ms, attempts: 3}
    headers: {Authorization: "Bearer ${ env.SECRET }"}
agents:
  two:
    steps:
      - {call: out, path: /ok, body: "${ input }"}
      - {call: out, path: "/${ input.path }", body: "${ input }"}
  patient:
    steps: [{call: patient, path: /flaky}]
  limited:
    steps: [{call: limited, path: "/${ input.path }"}]
  asleep:
    steps: [{sleep: 1h}, {call: out, path: /never}]
  fan:
    steps:
      - id: each
        for_each: ${ input.items }
        steps:
          - {id: sent, emit: leaf, body: {n: "${ item }"}}
        output: ${ steps.sent.jobs[0].id }
    output: ${ steps.each }
  leaf:
    output: ${ input.n }
  growing:
    steps:
      - {id: big, call: out, path: /big}
      - {call: out, path: /ok}
    output: ${ len(steps.big.body) }
`

// ndjson sends events in one request with a key, which makes them share a workflow.
func ndjson(t *testing.T, hub *hubtest.Hub, message string, count int, line func(n int) string) []starter.Receipt {
	t.Helper()
	lines := make([]string, count)
	for n := range lines {
		lines[n] = line(n)
	}
	body := strings.Join(lines, "\n")
	response := hub.Post("/events/"+message, body, "Content-Type", "application/x-ndjson", "Idempotency-Key", job.Digest(body))
	require.Len(t, response.Jobs(), count, response.Body)
	return response.Jobs()
}

func callsTo(receiver *hubtest.Receiver, uri string) (calls []hubtest.Call) {
	for _, call := range receiver.Calls() {
		if call.URI == uri {
			calls = append(calls, call)
		}
	}
	return calls
}

func TestJobs(t *testing.T) {
	t.Parallel()
	var mended, asked atomic.Bool
	big, _ := json.Marshal(strings.Repeat("0123456789", 40_000))
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch {
		case call.URI == "/bad" && !mended.Load():
			http.Error(w, `{"reason":"no"}`, http.StatusBadRequest)
		case call.URI == "/flaky" && !mended.Load(), call.URI == "/down":
			http.Error(w, "echo "+call.Header.Get("Authorization"), http.StatusServiceUnavailable)
		case call.URI == "/busy" && !asked.Swap(true):
			w.Header().Set("Retry-After", "5")
			w.WriteHeader(http.StatusTooManyRequests)
		case call.URI == "/moved":
			w.Header().Set("Location", "/ok")
			w.WriteHeader(http.StatusFound)
		case call.URI == "/big":
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(big)
		}
	})
	hub := hubtest.Start(t, jobsConfig, "RECEIVER", receiver.URL, "SECRET", "canary-canary")
	busy := hub.Send("two", `{"path":"busy"}`)

	t.Run("a requeue resumes at the failed step, and new input starts over", func(t *testing.T) {
		mended.Store(false)
		resumed := hub.Send("two", `{"path":"bad"}`)
		edited := hub.Send("two", `{"path":"bad"}`)
		broken := hub.Await(resumed, job.Broken)
		require.Equal(t, &job.Failure{Message: "out answered 400 Bad Request", Step: "call out", Cause: job.Refused, Status: 400, Body: []byte(`{"reason":"no"}`)}, broken.Error)
		hub.Await(edited, job.Broken)
		require.Equal(t, "out answered 400 Bad Request", hub.AwaitJobs("status=broken&agent=two", 2)[0].Error.Message)

		hub.Run("jobs", "requeue", edited, "--input", `{"path":"other"}`)
		require.JSONEq(t, `{"path":"other"}`, string(hub.Await(edited, job.Done).Input))
		mended.Store(true)
		hub.Run("jobs", "requeue", resumed)
		require.Equal(t, 2, hub.Await(resumed, job.Done).Attempts)

		var keys []string
		for _, call := range receiver.Calls() {
			if key := strings.NewReplacer(resumed, "resumed", edited, "edited").Replace(call.Key()); key != call.Key() {
				keys = append(keys, key)
			}
		}
		require.ElementsMatch(t, []string{"resumed.1", "resumed.2", "resumed.2", "edited.1", "edited.2", "edited.1.r1", "edited.2.r1"}, keys)
		require.Equal(t, http.StatusConflict, hub.Operate(http.MethodPost, "/jobs/"+resumed+"/requeue", "").Status)
		require.Equal(t, http.StatusNotFound, hub.Operate(http.MethodGet, "/jobs/nothing", "").Status)
	})

	t.Run("a retrying job tries now when requeued", func(t *testing.T) {
		mended.Store(false)
		id := hub.Send("patient", "")
		require.WithinDuration(t, time.Now().Add(time.Hour), *hub.Await(id, job.Retrying).NextAttempt, 15*time.Minute)
		mended.Store(true)
		hub.Must(http.MethodPost, "/jobs/"+id+"/requeue", "", nil)
		require.Equal(t, 2, hub.Await(id, job.Done).Attempts)
	})

	t.Run("attempts run out, and secrets stay out", func(t *testing.T) {
		broken := hub.Await(hub.Send("limited", `{"path":"down"}`), job.Broken)
		require.Equal(t, 3, broken.Attempts)
		require.Len(t, callsTo(receiver, "/down"), 3)
		require.Equal(t, "Bearer canary-canary", callsTo(receiver, "/down")[0].Header.Get("Authorization"))
		require.Equal(t, `"echo Bearer [hidden]\n"`, string(broken.Error.Body))
		require.NotContains(t, hub.Output.String(), "canary")
	})

	t.Run("a redirect that would drop the body breaks the job", func(t *testing.T) {
		require.Contains(t, hub.Await(hub.Send("two", `{"path":"moved"}`), job.Broken).Error.Message, "302")
		require.Equal(t, "Removed 1 job.\n", hub.Run("jobs", "remove", "--status", "broken", "--agent", hub.AwaitJobs("status=broken&agent=two", 1)[0].Agent))
		hub.AwaitJobs("status=removed&agent=two", 1)
	})

	t.Run("failures leave a shared workflow, and are requeued in bulk", func(t *testing.T) {
		mended.Store(false)
		receipts := ndjson(t, hub, "two", 12, func(n int) string { return fmt.Sprintf(`{"n":%d,"path":%q}`, n, []string{"fine", "bad"}[n%2]) })
		for n, receipt := range receipts {
			j := hub.Await(receipt.ID, []job.Status{job.Done, job.Broken}[n%2])
			require.Equal(t, n%2 == 1, j.WorkflowID == j.ID)
		}
		hub.AwaitJobs("status=broken&agent=two", 6)
		mended.Store(true)
		require.Equal(t, http.StatusBadRequest, hub.Operate(http.MethodPost, "/jobs/requeue?agnet=two", "").Status)
		require.Equal(t, "Requeued 6 jobs.\n", hub.Run("jobs", "requeue", "--agent", "two"))
		hub.AwaitJobs("status=done&key="+hub.Job(receipts[0].ID).Key, 12)
	})

	t.Run("jobs that outgrow a shared workflow leave it", func(t *testing.T) {
		for _, receipt := range ndjson(t, hub, "growing", 8, func(int) string { return "{}" }) {
			require.Equal(t, "400000", string(hub.Await(receipt.ID, job.Done).Output))
		}
		require.Len(t, callsTo(receiver, "/big"), 8)
	})

	t.Run("a waiting job is removed", func(t *testing.T) {
		id := hub.Send("asleep", "")
		hub.Await(id, job.Waiting)
		hub.Run("jobs", "remove", id)
		require.Equal(t, job.Removed, hub.Job(id).Status)
		require.NoError(t, hub.Client().GetWorkflow(t.Context(), id, "").Get(t.Context(), nil))
		require.Empty(t, callsTo(receiver, "/never"))
	})

	t.Run("emit in a loop", func(t *testing.T) {
		parent := hub.Await(hub.Send("fan", `{"items":[7,8,9]}`), job.Done)
		var children []string
		require.NoError(t, json.Unmarshal(parent.Output, &children))
		require.Len(t, children, 3)
		for i, child := range children {
			require.Equal(t, fmt.Sprint(7+i), string(hub.Await(child, job.Done).Output))
		}
		hub.AwaitJobs("parent="+parent.ID, 3)
	})

	t.Run("Retry-After is heeded", func(t *testing.T) {
		hub.Await(busy, job.Done)
		calls := callsTo(receiver, "/busy")
		require.Len(t, calls, 2)
		require.GreaterOrEqual(t, calls[1].Time.Sub(calls[0].Time), 5*time.Second)
	})
}
