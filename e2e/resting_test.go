package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const restingConfig = `
queues: {other: {}}
connectors:
  out: {http: "${ env.RECEIVER }", retry: {delay: 1h, max_delay: 1h}}
  eager: {http: "${ env.RECEIVER }", retry: {delay: 100ms, max_delay: 1s}}
agents:
  fails: {steps: [{call: out, body: "${ input.n }"}]}
  held: {steps: [{call: eager, body: "${ input.n }"}]}
  ordered: {order_by: "${ input.n % 300 }", steps: [{call: eager, body: "${ input.n }"}]}
  sleeps: {queue: other, steps: [{sleep: "${ input.for }"}, {call: out, body: "${ input.n }"}]}
  queues:
    steps: [{id: later, call: out, mode: queue, body: "${ input.n }"}, {emit: child, body: "${ input }"}]
    output: ${ steps.later.job }
  child: {output: "${ input.n }"}
`

// crowded is more jobs than get a workflow each, however slowly they come.
const crowded = 600

// switched is a receiver that is down until it is told otherwise, and then keeps what it takes.
type switched struct {
	*hubtest.Receiver
	up    atomic.Bool
	mu    sync.Mutex
	taken []int
}

func newSwitched(t *testing.T) *switched {
	s := &switched{}
	s.Receiver = hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if !s.up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		n, _ := strconv.Atoi(call.Body) // an unreadable one shows as a repeat
		s.mu.Lock()
		defer s.mu.Unlock()
		s.taken = append(s.taken, n)
	})
	return s
}

func (s *switched) calls() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.taken)
}

func numbered(n int) string { return fmt.Sprintf(`{"n":%d,"for":"1h"}`, n) }

func stillSharing(jobs []starter.JobSummary) []starter.JobSummary {
	return slices.DeleteFunc(slices.Clone(jobs), func(j starter.JobSummary) bool { return j.WorkflowID == j.ID })
}

func TestJobsThatRetryInASharedWorkflowAreListedCountedAndMended(t *testing.T) {
	t.Parallel()
	receiver := newSwitched(t)
	hub := hubtest.Start(t, restingConfig, "RECEIVER", receiver.URL)
	ndjson(t, hub, "fails", crowded, numbered)
	ndjson(t, hub, "sleeps", crowded, numbered)
	client := newStarter(t, hub.Client(), keysConfig, starter.Options{})
	count := func(filter starter.Filter, want int) {
		t.Helper()
		hubtest.Eventually(t, fmt.Sprint(want, " jobs for ", filter), func() bool {
			got, err := client.Count(t.Context(), filter)
			return err == nil && got == want
		})
	}
	count(starter.Filter{Status: job.Retrying}, crowded)
	count(starter.Filter{Status: job.Waiting, Agent: "sleeps"}, crowded)
	count(starter.Filter{Status: job.Waiting, Agent: "fails"}, 0)
	require.Equal(t, []int{crowded, 0}, []int{hub.Queue("async").Retrying, hub.Queue("other").Retrying})
	retrying, sleeping := stillSharing(hub.AwaitJobs("status=retrying", crowded)), stillSharing(hub.AwaitJobs("status=waiting", crowded))
	require.NotEmpty(t, retrying)
	require.NotEmpty(t, sleeping)
	require.Contains(t, retrying[0].Error.Message, "503")
	require.NotNil(t, hub.Job(retrying[0].ID).NextAttempt)

	hub.Restart()
	receiver.up.Store(true)
	hub.Run("jobs", "remove", retrying[0].ID)
	require.Equal(t, retrying[0].ID, hub.AwaitJobs("status=removed", 1)[0].ID)
	hub.Run("jobs", "requeue", sleeping[0].ID, "--input", `{"n":-1,"for":"1ms"}`)
	hub.Await(sleeping[0].ID, job.Done)
	require.Equal(t, job.Waiting, hub.Job(sleeping[1].ID).Status)

	hub.Run("jobs", "requeue", "--status", "retrying")
	hub.AwaitJobs("status=done&agent=fails", crowded-1)
	require.Contains(t, hub.Run("jobs", "remove", "--status", "waiting"), strconv.Itoa(crowded-1))
	hub.AwaitJobs("status=removed", crowded)
	require.Contains(t, receiver.calls(), -1)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(receiver.calls()))), crowded)
	requireReadersAgree(t, hub.Client())
}

func TestJobsSitOutAnOutageAndASleepInTheirSharedWorkflows(t *testing.T) {
	t.Parallel()
	receiver := newSwitched(t)
	hub := hubtest.Start(t, restingConfig, "RECEIVER", receiver.URL)
	ndjson(t, hub, "ordered", crowded, numbered)
	hub.AwaitOutput(t, "connector is down")
	ndjson(t, hub, "held", crowded, func(n int) string { return numbered(crowded + n) })
	held := stillSharing(hub.AwaitJobs("status=retrying&agent=held", crowded))
	require.True(t, slices.ContainsFunc(held, func(j starter.JobSummary) bool { return hub.Job(j.ID).Attempts == 0 }))

	require.Zero(t, hub.Signal(os.Interrupt))
	hub.Serve()
	receiver.up.Store(true)
	ndjson(t, hub, "sleeps", crowded, func(n int) string { return fmt.Sprintf(`{"n":%d,"for":"%dms"}`, 2*crowded+n, 500+n%3*500) })
	for _, j := range hub.AwaitJobs("status=done", 3*crowded) {
		require.False(t, j.Agent == "sleeps" && j.WorkflowID != j.ID && j.Ended.Sub(j.Accepted) < 500*time.Millisecond, "%s woke early", j.ID)
	}
	calls := receiver.calls()
	require.Len(t, calls, 3*crowded)
	for n := range 300 {
		require.Less(t, slices.Index(calls, n), slices.Index(calls, n+300))
	}
	requireReadersAgree(t, hub.Client())
}

func TestQueuedCallsAndEmitsShareWorkflowsAndAreFound(t *testing.T) {
	t.Parallel()
	receiver := newSwitched(t)
	receiver.up.Store(true)
	hub := hubtest.Start(t, restingConfig, "RECEIVER", receiver.URL)
	ndjson(t, hub, "queues", crowded, numbered)
	calls := stillSharing(hub.AwaitJobs("status=done&connector=out", crowded))
	require.NotEmpty(t, stillSharing(hub.AwaitJobs("status=done&agent=child", crowded)))
	require.NotEmpty(t, calls)
	require.Len(t, receiver.calls(), crowded)

	call := calls[0]
	given := hub.Await(call.Parent, job.Done).Output.Value().(string)
	require.Equal(t, call.ID, hub.Job(given).ID)
	require.Equal(t, call.ID, hub.AwaitJobs("key="+call.Key, 1)[0].ID)
	for _, child := range hub.AwaitJobs("parent="+call.Parent, 2) {
		require.Equal(t, call.Parent, child.Parent)
	}
	require.Contains(t, hub.Run("jobs", "list", "--parent", call.Parent), call.ID)
}

func TestPagesHaveEachJobOnceWhileJobsEnd(t *testing.T) {
	t.Parallel()
	const own, shared = 60, 200
	hub := hubtest.Start(t, `
queues: {alone: {share: false}}
agents:
  own: {queue: alone, output: 1}
  shared: {output: "${ input.n + 1 }"}
`)
	hub.Run("queues", "pause", "alone")
	hub.Run("queues", "pause", "async")
	var ids, listed []string
	for n := range own {
		ids = append(ids, hub.Send("own", `{}`))
		if n%20 == 0 {
			for _, receipt := range ndjson(t, hub, "shared", shared, func(i int) string { return fmt.Sprintf(`{"n":%s,"part":%d}`, []string{`"x"`, "1"}[min(i%50, 1)], n) }) {
				ids = append(ids, receipt.ID)
			}
		}
	}
	hub.AwaitJobs("status=queued", len(ids))
	for page, pages := (starter.JobPage{}), 0; pages == 0 || page.Next != ""; pages++ {
		hub.Must(http.MethodGet, "/jobs?limit=7&next="+page.Next, "", &page)
		for _, j := range page.Jobs {
			listed = append(listed, j.ID)
		}
		switch pages {
		case 1:
			hub.Run("queues", "resume", "alone")
			hub.AwaitJobs("status=done", own)
			hub.Send("own", `{}`)
		case 10: // a few break, and so move
			hub.Run("queues", "resume", "async")
			hub.AwaitJobs("status=broken", 3*shared/50)
		}
	}
	require.ElementsMatch(t, ids, listed)
}
