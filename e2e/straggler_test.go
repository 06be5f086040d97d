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

const stragglerConfig = receiverConfig + `    timeout: 2m
agents:
  two: {steps: [{call: out, path: "/first/${ input }"}, {call: out, path: "/second/${ input }"}]}
`

// straggling is a shared workflow whose first job is still in its first call, while the others are done.
type straggling struct {
	*hubtest.Hub
	receiver *hubtest.Receiver
	id       string
	// answer gives that call its status.
	answer chan int
}

func newStraggling(t *testing.T) straggling {
	t.Parallel()
	s := straggling{answer: make(chan int, 1)}
	var called atomic.Bool
	s.receiver = hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/first/0" && !called.Swap(true) {
			w.WriteHeader(<-s.answer)
		}
	})
	t.Cleanup(func() { s.answer <- http.StatusOK })
	s.Hub = hubtest.Start(t, stragglerConfig, "RECEIVER", s.receiver.URL)
	receipts := ndjson(t, s.Hub, "two", 5, func(n int) string { return fmt.Sprint(n) })
	for _, quick := range receipts[1:] {
		s.Await(quick.ID, job.Done)
	}
	s.id = receipts[0].ID
	return s
}

// requireCalls waits for the job's end, and counts its first call and all the others.
func (s straggling) requireCalls(t *testing.T, first int) {
	s.Await(s.id, job.Done)
	require.Len(t, callsTo(s.receiver, "/first/0"), first)
	require.Len(t, s.receiver.Calls(), first+9)
}

func TestASlowCallHoldsUpNoOtherJobAndIsMadeOnce(t *testing.T) {
	s := newStraggling(t)
	awaitTime(t, time.Now().Add(job.LeaseTimeout+2*time.Second))
	s.answer <- http.StatusOK
	s.requireCalls(t, 1)
}

func TestASlowCallThatFailsIsRetriedInAWorkflowOfItsOwn(t *testing.T) {
	s := newStraggling(t)
	s.answer <- http.StatusBadGateway
	s.requireCalls(t, 2)
	require.Equal(t, s.id, s.Job(s.id).WorkflowID)
}

func TestACrashRepeatsOnlyTheSlowCall(t *testing.T) {
	s := newStraggling(t)
	s.Restart()
	s.requireCalls(t, 2)
}

func TestACleanStopWaitsForASlowCall(t *testing.T) {
	s := newStraggling(t)
	require.NoError(t, s.Cmd.Process.Signal(os.Interrupt))
	s.AwaitOutput(t, "stopping")
	awaitTime(t, time.Now().Add(time.Second))
	s.answer <- http.StatusOK
	<-s.Exited
	s.Serve()
	s.requireCalls(t, 1)
}
