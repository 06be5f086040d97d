package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/hubtest"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/starter"
)

const outageConfig = `
connectors:
  dead:
    http: ${ env.DEAD }
  slow:
    http: ${ env.SLOW }
    concurrency: 2
    timeout: 10m
    retry: {attempts: 1}
  alive:
    http: ${ env.ALIVE }
agents:
  fill:
    steps:
      - for_each: ${ input.from..input.to }
        steps:
          - {call: dead, mode: queue, body: "${ item }"}
  crowd:
    steps:
      - for_each: ${ 1..input.count }
        steps:
          - {call: slow, mode: queue, body: "${ item }"}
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
	answer := make(chan struct{})
	slow := hubtest.NewReceiver(t, func(http.ResponseWriter, hubtest.Call) { <-answer })
	hub := hubtest.Start(t, outageConfig, "DEAD", dead.URL, "SLOW", slow.URL, "ALIVE", hubtest.NewReceiver(t, nil).URL)
	normal := medianPing(t, hub)
	fill := func(from, to int) string {
		id := hub.Send("fill", fmt.Sprintf(`{"from":%d,"to":%d}`, from, to))
		hub.Await(id, job.Done)
		return id
	}

	const first, batch = 25, 100
	fill(1, first)
	hub.AwaitOutput(t, "connector is down")
	total, last := first, ""
	for range hubtest.Scale(1, 200) {
		last = fill(total+1, total+batch)
		total += batch
	}
	var held []starter.Job
	for _, listed := range hub.AwaitJobs("status=retrying&parent="+last, batch) {
		if j := hub.Job(listed.ID); j.Attempts == 0 {
			held = append(held, j)
		}
	}
	require.Greater(t, len(held), batch/4, "most calls wait without an attempt")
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

	if hubtest.Scale(0, 1) == 1 {
		hubtest.Eventually(t, "the jobs to end", func() bool { return hub.Queue("async").Retrying == 0 })
	}
	// A receiver that hangs fills its own slots, and the rest of its calls wait in its backlog.
	const crowd = 140
	hub.Send("crowd", fmt.Sprintf(`{"count":%d}`, crowd))
	waiting := hub.AwaitJobs("status=retrying&connector=slow", crowd-2-128)
	require.True(t, strings.HasPrefix(waiting[0].Error.Message, "slow has all the 2 calls in flight"), waiting[0].Error.Message)
	medianPing(t, hub)
	require.Len(t, slow.Calls(), 2)
	close(answer)
	hub.AwaitJobs("status=done&connector=slow", crowd)
	require.Len(t, slow.Calls(), crowd)
}
