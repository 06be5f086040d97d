package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const outageConfig = `
connectors:
  dead:
    http: ${ env.DEAD }
  alive:
    http: ${ env.ALIVE }
agents:
  fill:
    steps:
      - for_each: ${ input.from..input.to }
        steps:
          - {call: dead, mode: queue, body: "${ item }"}
  ping:
    steps:
      - call: alive
`

// medianPing is how long a job that calls a healthy receiver takes.
func medianPing(t *testing.T, hub *hubtest.Hub) time.Duration {
	times := make([]time.Duration, hubtest.Scale(3, 201))
	for i := range times {
		began := time.Now()
		require.Equal(t, job.Done, hub.Post("/events/ping?wait=60s", `{}`).Jobs()[0].Status)
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func TestDeadReceiverStarvesNobody(t *testing.T) {
	t.Parallel()
	var back atomic.Bool
	var delivered sync.Map
	var deliveries, repeats atomic.Int32
	dead := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if !back.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if _, again := delivered.LoadOrStore(call.Body, true); again {
			repeats.Add(1)
		} else {
			deliveries.Add(1)
		}
	})
	hub := hubtest.Start(t, outageConfig, "DEAD", dead.URL, "ALIVE", hubtest.NewReceiver(t, nil).URL)
	normal := medianPing(t, hub)
	fill := func(from, to int) string {
		id := hub.Send("fill", fmt.Sprintf(`{"from":%d,"to":%d}`, from, to))
		hub.Await(id, job.Done)
		return id
	}

	const first, batch = 25, 50
	fill(1, first)
	hub.AwaitOutput(t, "connector is down")
	total, last := first, ""
	for range hubtest.Scale(1, 400) {
		last = fill(total+1, total+batch)
		total += batch
	}
	var held []starter.Job
	for _, listed := range hub.AwaitJobs("status=retrying&parent="+last, batch) {
		if j := hub.Job(listed.ID); j.Attempts == 0 {
			held = append(held, j)
		}
	}
	require.GreaterOrEqual(t, len(held), 2, "calls wait without an attempt")
	require.Contains(t, held[0].Error.Message, "dead is down, so this call waits while others probe it")
	during := medianPing(t, hub)

	hub.Run("jobs", "remove", held[0].ID)
	hub.AwaitJobs("status=removed", 1)
	hub.Run("jobs", "requeue", held[1].ID)
	hubtest.Eventually(t, "the requeued call's attempt", func() bool { return hub.Job(held[1].ID).Attempts > 0 })

	// A clean stop leaves no attempt to time out, and the next process knows nothing of the outage.
	require.Zero(t, hub.Signal(os.Interrupt))
	hub.Serve()
	probes, returned := len(dead.Calls()), time.Now()
	back.Store(true)
	hubtest.Eventually(t, "every call to arrive", func() bool { return int(deliveries.Load()) == total-1 })
	t.Logf("%d calls, %d attempts while dead; another connector's median %v, normally %v; all arrived in %v", total, probes, during, normal, time.Since(returned))
	require.Zero(t, repeats.Load())
	_, arrived := delivered.Load(value.Text(held[0].Input.Value().(*value.Object).Get("body")))
	require.False(t, arrived, "the removed call is never sent")
}

const backlogConfig = `
queues: {async: {share: false}}
connectors:
  slow:
    http: ${ env.SLOW }
    concurrency: 2
    timeout: 10m
  hopeless:
    http: ${ env.DEAD }
    retry: {for: 5s}
  alive:
    http: ${ env.ALIVE }
agents:
  slow:
    steps:
      - for_each: ${ 1..input.count }
        steps: [{call: slow, mode: queue}]
  hopeless:
    steps:
      - for_each: ${ 1..input.count }
        steps: [{call: hopeless, mode: queue}]
  ping:
    steps: [{call: alive}]
`

func TestBacklogs(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	slow := hubtest.NewReceiver(t, func(http.ResponseWriter, hubtest.Call) { <-answer })
	hub := hubtest.Start(t, backlogConfig, "SLOW", slow.URL, "DEAD", "http://"+hubtest.FreeAddress(t), "ALIVE", hubtest.NewReceiver(t, nil).URL)

	t.Run("calls that wait for a dead receiver break when their time is up", func(t *testing.T) {
		hub.Send("hopeless", `{"count":50}`)
		for _, j := range hub.AwaitJobs("status=broken&connector=hopeless", 50) {
			require.Regexp(t, `^hopeless can't be reached.*gave up after attempt`, j.Error.Message)
		}
	})
	t.Run("a receiver that hangs fills only its own slots", func(t *testing.T) {
		const inFlight, inMemory, inBacklog = 2, 128, 10
		hub.Send("slow", fmt.Sprintf(`{"count":%d}`, inFlight+inMemory+inBacklog))
		waiting := hub.AwaitJobs("status=retrying&connector=slow", inBacklog)
		require.Contains(t, waiting[0].Error.Message, "slow has all the 2 calls in flight")
		hub.Await(hub.Send("ping", `{}`), job.Done)
		require.Len(t, slow.Calls(), inFlight)
		close(answer)
		hub.AwaitJobs("status=done&connector=slow", inFlight+inMemory+inBacklog)
		require.Len(t, slow.Calls(), inFlight+inMemory+inBacklog)
	})
}
