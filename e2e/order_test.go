package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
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

// orderJudge is a receiver that fails at random, and checks that each value's steps come in order:
// after one that it took comes the next, or the same again if a kill lost the answer.
type orderJudge struct {
	mu       sync.Mutex
	position map[string]int // the last step taken of each value, as 3*n + step
	inside   map[string]bool
	faults   []string
	repeats  int
	finished atomic.Int64
}

func (o *orderJudge) take(w http.ResponseWriter, call hubtest.Call) {
	var event struct {
		By      string
		N, Step int
	}
	if json.Unmarshal([]byte(call.Body), &event) != nil || event.By == "stuck" {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	o.mu.Lock()
	overlap, last, at := o.inside[event.By], o.position[event.By], 3*event.N+event.Step
	o.inside[event.By] = true
	o.mu.Unlock()
	time.Sleep(200 * time.Microsecond) // long enough for an overlap to show

	o.mu.Lock()
	defer o.mu.Unlock()
	o.inside[event.By] = false
	switch {
	case overlap || at != last && at != last+1:
		o.faults = append(o.faults, fmt.Sprintf("%s after position %d, overlapping: %t", call.Body, last, overlap))
	case rand.IntN(100) == 0:
		w.WriteHeader(http.StatusInternalServerError)
	case at == last:
		o.repeats++
	default:
		o.position[event.By] = at
		if event.Step == 3 {
			o.finished.Add(1)
		}
	}
}

// sendUntilTaken sends a batch to one hub after another, with a key, until one acknowledges it.
func sendUntilTaken(hubs []*hubtest.Hub, message, batch string) {
	for try := rand.IntN(len(hubs)); ; try++ {
		response, err := hubtest.Do(http.MethodPost, hubs[try%len(hubs)].Events+"/events/"+message, batch,
			"Content-Type", "application/x-ndjson", "Idempotency-Key", job.Digest(batch))
		if err == nil && response.Status == http.StatusAccepted {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestOrderSurvivesFailuresAndKills(t *testing.T) {
	t.Parallel()
	const keys = 200
	judge := &orderJudge{position: map[string]int{}, inside: map[string]bool{}}
	receiver := hubtest.NewReceiver(t, judge.take)
	engine := hubtest.New(t, receiverConfig+`
services:
  three:
    steps:
      - {call: out, body: "${ merge(input, {step: 1}) }"}
      - {call: out, body: "${ merge(input, {step: 2}) }"}
      - {call: out, body: "${ merge(input, {step: 3}) }"}
agents:
  serial: {service: three, queue: SYNC_QUEUE_1}
  keyed: {service: three, order_by: "${ input.by }"}
`, "RECEIVER", receiver.URL).Serve("--only", "api")
	hubs := []*hubtest.Hub{engine.Join(), engine.Join()}
	serial, keyed, kills := hubtest.Scale(120, 5000), hubtest.Scale(400, 5000), hubtest.Scale(2, 8)

	stuck := hubs[0].Send("keyed", `{"by":"stuck"}`)
	behind := hubs[0].Send("keyed", `{"by":"stuck"}`)
	send := func(message string, count int, line func(n int) string) {
		for n := 0; n < count && t.Context().Err() == nil; {
			var batch strings.Builder
			for end := min(n+1+rand.IntN(40), count); n < end; n++ {
				batch.WriteString(line(n) + "\n")
			}
			sendUntilTaken(hubs, message, batch.String())
		}
	}
	go send("serial", serial, func(n int) string { return fmt.Sprintf(`{"by":"all","n":%d}`, n) })
	go send("keyed", keyed, func(n int) string { return fmt.Sprintf(`{"by":"v%d","n":%d}`, n%keys, n/keys) })

	await := func(finished int) {
		for seen := judge.finished.Load(); seen < int64(finished); seen = judge.finished.Load() {
			hubtest.Eventually(t, "progress", func() bool { return judge.finished.Load() > seen })
			judge.mu.Lock()
			require.Empty(t, judge.faults)
			judge.mu.Unlock()
		}
	}
	for kill := range kills {
		await((serial + keyed) * (kill + 1) / (kills + 1))
		hubs[kill%2].Restart()
	}
	await(serial + keyed)

	require.Equal(t, job.Retrying, engine.Job(stuck).Status)
	require.Equal(t, job.Queued, engine.Job(behind).Status)
	judge.mu.Lock()
	defer judge.mu.Unlock()
	require.Empty(t, judge.faults)
	require.LessOrEqual(t, judge.repeats, kills*(keys+1), "a kill repeats one step of each value at most")
	t.Logf("%d serial and %d keyed jobs, %d kills, %d steps repeated", serial, keyed, kills, judge.repeats)
}

func TestALongBacklogKeepsItsOrder(t *testing.T) {
	t.Parallel()
	var next, disorder atomic.Int64
	receiver := hubtest.NewReceiver(t, func(_ http.ResponseWriter, call hubtest.Call) {
		if call.Body != fmt.Sprint(next.Add(1)-1) {
			disorder.Add(1)
		}
	})
	hub := hubtest.New(t, receiverConfig+`agents: {line: {queue: SYNC_QUEUE_1, steps: [{call: out, body: "${ input }"}]}}`,
		"RECEIVER", receiver.URL).Serve("--only", "api")
	total := hubtest.Scale(1600, 100_000)
	send := func(from, to int) {
		for n := from; n < to; n += 200 {
			ndjson(t, hub, "line", 200, func(i int) string { return fmt.Sprint(n + i) })
		}
	}
	hub.Run("queues", "pause", "SYNC_QUEUE_1")
	send(0, total/2) // while no worker runs
	hub.Join("--only", "worker")
	send(total/2, total)
	// A signal shows in the history only once the queue's task in flight has ended.
	hubtest.Eventually(t, "the whole backlog to show", func() bool { q := hub.Queue("SYNC_QUEUE_1"); return q.Paused && q.Depth == total })
	hubtest.Eventually(t, "the backlog to be paged", func() bool {
		response, err := hubtest.Do(http.MethodGet, hub.UI+"/api/v1/namespaces/default/workflows?query=WorkflowType%3D'undercover.Page'", "")
		return err == nil && strings.Contains(response.Body, "/page/")
	})
	require.Zero(t, next.Load())

	resumed := time.Now()
	hub.Run("queues", "resume", "SYNC_QUEUE_1")
	for seen := next.Load(); seen < int64(total); seen = next.Load() {
		hubtest.Eventually(t, "progress", func() bool { return next.Load() >= min(seen+100, int64(total)) })
	}
	hubtest.Eventually(t, "an empty queue", func() bool { q := hub.Queue("SYNC_QUEUE_1"); return q.Depth+q.Running == 0 })
	require.Zero(t, disorder.Load())
	require.EqualValues(t, total, next.Load())
	t.Logf("%d events arrived in order, %s after the resume", total, time.Since(resumed).Round(time.Second))
}

// A queue's workflow takes only so many signals. At that limit it must refuse events, and still recover.
func TestAQueueRecoversFromItsLimitOnSignals(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	const config = receiverConfig + `agents: {line: {queue: SYNC_QUEUE_1, steps: [{call: out, body: "${ input }"}]}}`
	server := hubtest.New(t, config, "RECEIVER", receiver.URL)
	_, port, _ := strings.Cut(server.Temporal, ":")
	hubtest.Launch(t, hubtest.Command(server.Dir, nil, hubtest.Need(t, "temporal"), "server", "start-dev", "--headless", "--port", port,
		"--dynamic-config-value", "history.maximumSignalsPerExecution=20", "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=15",
	)).AwaitOutput(t, "Server:")
	hub := server.Join("--only", "api")
	hub.Run("queues", "pause", "SYNC_QUEUE_1")

	// More than the queue keeps in memory, for jobs that are gone.
	temporal, phantoms := hub.Client(), 0
	for range 12 {
		var notice job.Notice
		for range 2000 {
			phantoms++
			notice.Tickets = append(notice.Tickets, job.Ticket{Job: fmt.Sprint("gone", phantoms), Lane: fmt.Sprint(phantoms)})
		}
		require.NoError(t, temporal.SignalWorkflow(t.Context(), job.DefaultHub.QueueID("SYNC_QUEUE_1"), "", job.NoticeSignal, job.Pack(notice)))
	}
	accepted := 0
	response := hub.Post("/events/line", "1")
	for ; response.Status == http.StatusAccepted && accepted < 20; response = hub.Post("/events/line", "1") {
		accepted++
	}
	require.Equal(t, http.StatusTooManyRequests, response.Status, response.Body)
	require.NotEmpty(t, response.Header.Get("Retry-After"))

	server.Join("--only", "worker")
	hubtest.Eventually(t, "the queue to take events again", func() bool { return hub.Post("/events/line", "1").Status == http.StatusAccepted })
	hubtest.Eventually(t, "every ticket to show", func() bool { return hub.Queue("SYNC_QUEUE_1").Depth == phantoms+accepted+1 })
}

func TestABusySharedWorkflowContinuesAsNew(t *testing.T) {
	t.Parallel()
	grown := make(chan struct{})
	receiver := hubtest.NewReceiver(t, func(_ http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/3" {
			<-grown
		}
	})
	hub := hubtest.Start(t, receiverConfig+`    timeout: 1h
agents: {long: {steps: [{for_each: "${ 1..50 }", steps: [{call: out, path: "/${ item }"}]}]}}`, "RECEIVER", receiver.URL)
	receipts := ndjson(t, hub, "long", 12, func(n int) string { return fmt.Sprint(n) })
	receiver.Await(12 * 3)
	first, temporal := hub.Job(receipts[0].ID), hub.Client()
	// Signals that the workflow has no use for bring its history to the size at which the server asks for a new run.
	for range 5 {
		require.NoError(t, temporal.SignalWorkflow(t.Context(), first.WorkflowID, "", "ballast", make([]byte, 1<<20)))
	}
	// An activity hands its jobs back after a second, so these have work left for that run.
	awaitTime(t, time.Now().Add(2*time.Second))
	close(grown)
	for _, receipt := range receipts {
		hub.Await(receipt.ID, job.Done)
	}
	require.NotEqual(t, first.RunID, hub.Job(receipts[0].ID).RunID)
	require.Len(t, receiver.Calls(), 12*50)
}
