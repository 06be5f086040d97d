package e2e

import (
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const slowCallConfig = receiverConfig + `    timeout: 2m
agents:
  two: {steps: [{call: out, path: "/first/${ input }"}, {call: out, path: "/second/${ input }"}]}
`

// slowCall is a shared workflow whose first job is still in its first call, while the others are done.
type slowCall struct {
	*hubtest.Hub
	receiver *hubtest.Receiver
	id       string
	// answer gives that call its status.
	answer chan int
}

func newSlowCall(t *testing.T) slowCall {
	t.Parallel()
	s := slowCall{answer: make(chan int, 1)}
	var called atomic.Bool
	s.receiver = hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/first/0" && !called.Swap(true) {
			w.WriteHeader(<-s.answer)
		}
	})
	t.Cleanup(func() { s.answer <- http.StatusOK })
	s.Hub = hubtest.Start(t, slowCallConfig, "RECEIVER", s.receiver.URL)
	receipts := ndjson(t, s.Hub, "two", 5, func(n int) string { return fmt.Sprint(n) })
	for _, quick := range receipts[1:] {
		s.Await(quick.ID, job.Done)
	}
	s.id = receipts[0].ID
	return s
}

// requireCalls waits for the job's end, and counts its first call and all the others.
func (s slowCall) requireCalls(t *testing.T, first int) {
	s.Await(s.id, job.Done)
	require.Len(t, callsTo(s.receiver, "/first/0"), first)
	require.Len(t, s.receiver.Calls(), first+9)
}

func TestASlowCallHoldsUpNoOtherJobAndIsMadeOnce(t *testing.T) {
	s := newSlowCall(t)
	awaitTime(t, time.Now().Add(job.LeaseTimeout+2*time.Second))
	s.answer <- http.StatusOK
	s.requireCalls(t, 1)
}

func TestASlowCallThatFailsIsRetriedInAWorkflowOfItsOwn(t *testing.T) {
	s := newSlowCall(t)
	s.answer <- http.StatusBadGateway
	s.requireCalls(t, 2)
	require.Equal(t, s.id, s.Job(s.id).WorkflowID)
}

func TestACrashRepeatsOnlyTheSlowCall(t *testing.T) {
	s := newSlowCall(t)
	s.Restart()
	s.requireCalls(t, 2)
}

func TestACleanStopWaitsForASlowCall(t *testing.T) {
	s := newSlowCall(t)
	require.NoError(t, s.Cmd.Process.Signal(os.Interrupt))
	s.AwaitOutput(t, "stopping")
	awaitTime(t, time.Now().Add(time.Second))
	s.answer <- http.StatusOK
	<-s.Exited
	s.Serve()
	s.requireCalls(t, 1)
}

func TestRemovingAJobBesideASlowCallRepeatsNoCall(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	receiver := hubtest.NewReceiver(t, func(http.ResponseWriter, hubtest.Call) {
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
	})
	hub := hubtest.Start(t, slowCallConfig, "RECEIVER", receiver.URL)
	receipts := ndjson(t, hub, "two", 5, func(n int) string { return fmt.Sprint(n) })
	hub.Must(http.MethodDelete, "/jobs/"+receipts[0].ID, "", nil)
	receiver.Await(4)
	close(proceed)
	hub.Await(receipts[0].ID, job.Removed)
	for n, receipt := range receipts[1:] {
		hub.Await(receipt.ID, job.Done)
		require.Len(t, callsTo(receiver, fmt.Sprint("/first/", n+1)), 1)
		require.Len(t, callsTo(receiver, fmt.Sprint("/second/", n+1)), 1)
	}
}

// A local activity has a time limit of its own, after which it is run again.
func TestASlowCallIsNeverALocalActivity(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, receiverConfig+`
agents:
  quick: {steps: [{call: out, path: /quick}]}
  slow: {steps: [{call: out, path: /slow, timeout: 3h}]}
`, "RECEIVER", receiver.URL)
	for agent, want := range map[string]int{"quick": 0, "slow": 1} {
		id := hub.Await(hub.Send(agent, ""), job.Done).ID
		var limits []time.Duration
		for _, event := range historyOf(t, hub.Client(), id, "") {
			if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
				limits = append(limits, scheduled.GetStartToCloseTimeout().AsDuration())
				require.Greater(t, limits[0], 3*time.Hour)
			}
		}
		require.Len(t, limits, want, agent)
		require.Len(t, callsTo(receiver, "/"+agent), 1)
	}
}

func TestAJobIsListedAsRemovedWhileItsSlowCallGoesOn(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, func(http.ResponseWriter, hubtest.Call) { <-t.Context().Done() })
	hub := hubtest.Start(t, receiverConfig+"agents: {slow: {steps: [{call: out, timeout: 1h}]}}", "RECEIVER", receiver.URL)
	id := hub.Send("slow", "")
	receiver.Await(1)
	hub.Run("jobs", "remove", id)
	require.Equal(t, id, hub.AwaitJobs("status=removed", 1)[0].ID)
	require.Empty(t, hub.Jobs("status=running"))
}
