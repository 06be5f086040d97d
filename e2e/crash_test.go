package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestKillUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, receiverConfig+`
agents:
  load:
    steps:
      - {call: out, path: /1, body: "${ input }"}
      - {call: out, path: /2, body: "${ input }"}
      - {call: out, path: /3, body: "${ input }"}
`, "RECEIVER", receiver.URL)

	// Each event is sent once, so a second key for one of its steps would be the hub's doing.
	var next, count atomic.Int64
	var acknowledged sync.Map
	kills, each := hubtest.Scale(1, 3), hubtest.Scale(600, 10_000)
	for kill := 1; kill <= kills; kill++ {
		var senders sync.WaitGroup
		for range 64 {
			senders.Go(func() {
				for {
					n := next.Add(1)
					response, err := hubtest.Do(http.MethodPost, hub.Events+"/events/load", fmt.Sprintf(`{"n":%d}`, n))
					if err != nil {
						return
					}
					if response.Status == http.StatusAccepted {
						acknowledged.Store(n, true)
						count.Add(1)
					}
				}
			})
		}
		hubtest.Eventually(t, "enough load", func() bool { return count.Load() >= int64(kill*each) })
		hub.Kill()
		senders.Wait()
		hub.Serve()
	}

	var steps map[int64][]hubtest.Call
	hubtest.Eventually(t, "every acknowledged event", func() bool {
		steps = map[int64][]hubtest.Call{}
		for _, call := range receiver.Calls() {
			var event struct{ N int64 }
			require.NoError(t, json.Unmarshal([]byte(call.Body), &event))
			steps[event.N] = append(steps[event.N], call)
		}
		for n := range acknowledged.Range {
			if calls := steps[n.(int64)]; len(calls) == 0 || calls[len(calls)-1].URI != "/3" {
				time.Sleep(300 * time.Millisecond) // counting is costly
				return false
			}
		}
		return true
	})
	repeats := 0
	for _, calls := range steps {
		for i, call := range calls[1:] {
			// A step is followed by the next, or by itself with the same key; never by an earlier one.
			before := calls[i]
			require.GreaterOrEqual(t, call.URI, before.URI)
			if call.URI == before.URI {
				require.Equal(t, before.Key(), call.Key())
				repeats++
			}
		}
	}
	t.Logf("%d kills, %d events acknowledged and delivered, %d calls repeated", kills, count.Load(), repeats)
}

func TestOneKeyMakesOneJob(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, receiverConfig+"agents: {once: {steps: [{call: out}]}}", "RECEIVER", receiver.URL)
	race := func() (ids map[string]int, firsts int) {
		responses := make([]hubtest.Response, 50)
		var senders sync.WaitGroup
		for i := range responses {
			senders.Go(func() {
				responses[i], _ = hubtest.Do(http.MethodPost, hub.Events+"/events/once", "{}", "Idempotency-Key", "order 1/2")
			})
		}
		senders.Wait()
		ids = map[string]int{}
		for _, response := range responses {
			require.Len(t, response.Jobs(), 1, response.Body)
			ids[response.Jobs()[0].ID]++
			if !response.Jobs()[0].Duplicate {
				firsts++
			}
		}
		return ids, firsts
	}
	before, firsts := race()
	require.Len(t, before, 1)
	require.Equal(t, 1, firsts)
	hub.AwaitJobs("status=done", 1)

	hub.Restart()
	after, firsts := race()
	require.Equal(t, before, after)
	require.Zero(t, firsts)
	require.Len(t, hub.Jobs(""), 1)
	require.Len(t, receiver.Calls(), 1)

	require.NotEqual(t, hub.Send("once", "{}"), hub.Send("once", "{}"), "events without a key are never merged")
}

func TestJobsKeepTheirStepsAndHealWithTheirConnector(t *testing.T) {
	t.Parallel()
	const config = `
connectors: {out: {http: "%s", retry: {delay: 50ms, max_delay: 200ms}}}
agents: {order: {steps: [{call: out, path: /%s}, {call: out, path: /%[2]s/2}]}}`
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, fmt.Sprintf(config, "http://"+hubtest.FreeAddress(t), "old"), "UNDERCOVER_RETENTION", "1h")
	id := hub.Send("order", "")
	hub.Await(id, job.Retrying)

	hub.Kill()
	hub.WriteFile("undercover.yaml", fmt.Sprintf(config, receiver.URL, "new"))
	hub.Serve()
	hub.Await(id, job.Done)
	require.Equal(t, []string{"/old", "/old/2"}, []string{receiver.Calls()[0].URI, receiver.Calls()[1].URI})
}

func TestOverloadIsRefused(t *testing.T) {
	t.Parallel()
	open := make(chan struct{})
	receiver := hubtest.NewReceiver(t, func(_ http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/stuck" {
			<-open
		}
	})
	hub := hubtest.Start(t, receiverConfig+`
agents:
  stuck: {steps: [{call: out, path: /stuck, timeout: 10m}]}
  other: {steps: [{call: out}]}
`, "RECEIVER", receiver.URL)
	event := `{"pad":"` + strings.Repeat("x", 2<<20) + `"}`
	var ids []string
	for {
		response := hub.Post("/events/stuck", event)
		if response.Status != http.StatusAccepted {
			require.Equal(t, http.StatusTooManyRequests, response.Status, response.Body)
			require.NotEmpty(t, response.Header.Get("Retry-After"))
			break
		}
		ids = append(ids, response.Jobs()[0].ID)
		require.Less(t, len(ids), 100, "the hub holds more than it should")
	}
	hub.Await(hub.Send("other", ""), job.Done)
	close(open)
	hub.AwaitJobs("agent=stuck&status=done", len(ids))
	hub.Await(hub.Send("stuck", event), job.Done)
}
