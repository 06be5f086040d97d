package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// busyConfig is the config of a hub that is caught with every kind of work in flight.
const busyConfig = `
connectors:
  out: {http: "${ env.RECEIVER }", timeout: 1h, retry: {delay: 1h, for: 9999d}}
  dead: {http: "${ env.RECEIVER }/dead", retry: {delay: 500ms, max_delay: 2s, for: 9999d}}
integrations:
  stock: {from: {file: stock.csv}, to: {connector: out, path: "/record/${ record.sku }", batch: 1}}
agents:
  two:
    steps:
      - {call: out, path: "/first/${ input.first }"}
      - {call: out, path: "/second/${ input.second }"}
  loop:
    steps:
      - {id: before, set: "${ input.name }"}
      - id: all
        for_each: ${ input.items }
        steps: [{call: out, path: "/loop/${ input.name }/${ item }"}, {set: "${ item }"}]
    output: ${ [steps.before, steps.all] }
  held: {steps: [{call: dead, path: "/${ input }"}]}
  paused: {queue: SYNC_QUEUE_1, steps: [{call: out, path: "/paused/${ input }"}]}
  lane: {order_by: "${ input.by }", steps: [{call: out, path: "/lane/${ input.by }/${ input.path }"}]}
  keyed: {id: "${ input.key }", steps: [{call: out, path: /keyed}], output: 1}
  import: {steps: [{id: run, integrate: stock}], output: "${ steps.run.succeeded }"}
  queuing: {steps: [{call: out, mode: queue, path: /queued}, {call: out, path: /queuing/hang}]}
  waiting: {steps: [{id: w, wait: answer, correlate: "${ input.for }", durable: true}], output: "${ steps.w.body.for }"}
  answer: {correlate: "${ input.for }", keep: 9999d}
  sleeping: {steps: [{sleep: 9999d}]}
  their-activity: {steps: [{id: a, activity: Double, task_queue: theirs, args: [21], retry: {for: 9999d}}], output: "${ steps.a }"}
  their-workflow: {steps: [{id: w, workflow: Triple, task_queue: theirs, args: [14], await: true}], output: "${ steps.w }"}
`

const (
	busyStock   = "sku\nA\nB\nC\nhang\nD\nE\n"
	busyBacklog = 1100
	busyHeld    = 5
)

// busyState is what a test must know of a busy hub to go on with it.
type busyState struct {
	// Jobs has the ids of the jobs, by a name for their situation.
	Jobs map[string][]string `json:"jobs"`
	// Keys has the Idempotency-Key of each address that was called.
	Keys map[string]string `json:"keys"`
}

// busyReceiver leaves work in flight: it hangs, fails or refuses as the address says.
func busyReceiver(t *testing.T) *hubtest.Receiver {
	return hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch {
		case strings.Contains(call.URI, "hang"):
			<-t.Context().Done()
		case strings.Contains(call.URI, "dead"):
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.Contains(call.URI, "bad"):
			w.WriteHeader(http.StatusBadRequest)
		}
	})
}

// makeBusy gives a hub with busyConfig, whose receiver is a busyReceiver, its work.
func makeBusy(t *testing.T, hub *hubtest.Hub, receiver *hubtest.Receiver) busyState {
	jobs := map[string][]string{}
	one := func(name, agent, body string) string {
		jobs[name] = append(jobs[name], hub.Send(agent, body))
		return jobs[name][len(jobs[name])-1]
	}
	together := func(name, agent string, lines ...string) {
		for _, receipt := range ndjson(t, hub, agent, len(lines), func(n int) string { return lines[n] }) {
			jobs[name] = append(jobs[name], receipt.ID)
		}
	}
	hub.WriteFile("stock.csv", busyStock)
	hub.Await(one("keyed", "keyed", `{"key":"k"}`), job.Done)
	hub.Await(one("kept message", "answer", `{"for":"early"}`), job.Done)
	hub.Await(one("waiting", "waiting", `{"for":"late"}`), job.Waiting)
	hub.Await(one("sleeping", "sleeping", ""), job.Waiting)
	hub.Await(one("their activity", "their-activity", ""), job.Waiting)
	hub.Await(one("their workflow", "their-workflow", ""), job.Waiting)
	one("first call", "two", `{"first":"hang-alone","second":"a"}`)
	one("second call", "two", `{"first":"b","second":"hang-alone"}`)
	one("loop", "loop", `{"name":"alone","items":[1,2,"hang",4]}`)
	one("import", "import", "")
	one("queuing", "queuing", "")
	one("lane", "lane", `{"by":"held","path":"hang"}`)
	one("lane", "lane", `{"by":"held","path":"next"}`)
	hub.Await(one("broken lane", "lane", `{"by":"broken","path":"bad"}`), job.Broken)
	one("behind broken", "lane", `{"by":"broken","path":"next"}`)
	for held := 0; held < busyHeld; {
		if strings.Contains(hub.Await(one("held", "held", fmt.Sprint(len(jobs["held"]))), job.Retrying).Error.Message, "waits while others probe it") {
			held++
		}
		time.Sleep(100 * time.Millisecond) // an outage is known by its length
	}

	hub.Run("queues", "pause", "SYNC_QUEUE_1")
	ndjson(t, hub, "paused", busyBacklog, func(n int) string { return fmt.Sprint(n) })
	together("shared", "two", `{"first":"hang-shared","second":"c"}`, `{"first":"d","second":"hang-shared"}`, `{"first":"e","second":"f"}`)
	together("shared loop", "loop", `{"name":"shared","items":[1,2,"hang",4]}`, `{"name":"quick","items":[1]}`)
	together("shared lane", "lane", `{"by":"shared","path":"a"}`, `{"by":"shared","path":"hang"}`, `{"by":"shared","path":"z"}`, `{"by":"other","path":"a"}`)
	for name, unfinished := range map[string]int{"shared": 2, "shared loop": 1, "shared lane": 3} {
		require.True(t, job.IsMember(jobs[name][0]), name)
		for _, id := range jobs[name][unfinished:] {
			hub.Await(id, job.Done)
		}
	}

	state := busyState{Jobs: jobs, Keys: map[string]string{}}
	hubtest.Eventually(t, "every call that hangs", func() bool {
		for _, call := range receiver.Calls() {
			state.Keys[call.URI] = call.Key()
		}
		return !slices.ContainsFunc(busyCalls, func(uri string) bool { return state.Keys[uri] == "" })
	})
	return state
}

// busyCalls are in flight when a busy hub stops.
var busyCalls = []string{
	"/first/hang-alone", "/second/hang-alone", "/first/hang-shared", "/second/hang-shared", "/loop/alone/hang", "/loop/shared/hang",
	"/record/hang", "/queuing/hang", "/lane/held/hang", "/lane/shared/hang",
}

// serveTheirs runs the user's own Temporal code that a busy hub waits for.
func serveTheirs(t *testing.T, hub *hubtest.Hub) {
	theirs := sdkworker.New(hub.Client(), "theirs", sdkworker.Options{})
	theirs.RegisterActivityWithOptions(func(_ context.Context, n int) (int, error) { return 2 * n, nil }, activity.RegisterOptions{Name: "Double"})
	theirs.RegisterWorkflowWithOptions(func(_ workflow.Context, n int) (int, error) { return 3 * n, nil }, workflow.RegisterOptions{Name: "Triple"})
	require.NoError(t, theirs.Start())
	t.Cleanup(theirs.Stop)
}

// finishBusy sees a busy hub's work to its end. Its receiver now takes every call, and has had none before.
func finishBusy(t *testing.T, hub *hubtest.Hub, receiver *hubtest.Receiver, before busyState) {
	jobs := before.Jobs
	again := hub.Post("/events/keyed", `{"key":"k"}`).Jobs()[0]
	require.True(t, again.Duplicate)
	require.Equal(t, jobs["keyed"][0], again.ID)
	require.Equal(t, busyBacklog, hub.Queue("SYNC_QUEUE_1").Depth)
	require.Equal(t, job.Waiting, hub.Job(jobs["sleeping"][0]).Status)
	require.Equal(t, job.Queued, hub.Job(jobs["behind broken"][0]).Status)

	hub.Run("jobs", "remove", jobs["sleeping"][0])
	hub.Await(jobs["sleeping"][0], job.Removed)
	hub.Run("jobs", "requeue", jobs["broken lane"][0])
	hub.Run("queues", "resume", "SYNC_QUEUE_1")
	hub.Send("answer", `{"for":"late"}`)
	require.Equal(t, `"early"`, outputOf(hub, hub.Send("waiting", `{"for":"early"}`)))
	for name, want := range map[string]string{
		"waiting": `"late"`, "their activity": "42", "their workflow": "42", "import": "6",
		"loop": `["alone",[1,2,"hang",4]]`, "shared loop": `["shared",[1,2,"hang",4]]`,
	} {
		require.Equal(t, want, outputOf(hub, jobs[name][0]), name)
	}
	for name, ids := range jobs {
		for _, id := range ids {
			if name != "sleeping" {
				hub.Await(id, job.Done)
			}
		}
	}
	hubtest.Eventually(t, "the backlog and the queued call", func() bool {
		return len(callsTo(receiver, fmt.Sprint("/paused/", busyBacklog-1))) > 0 && len(callsTo(receiver, "/queued")) > 0
	})

	var order []string
	for _, call := range receiver.Calls() {
		if key, repeated := before.Keys[call.URI]; repeated {
			require.Regexp(t, "hang|dead|bad", call.URI, "a call that had landed was made again")
			require.Equal(t, key, call.Key(), call.URI)
		}
		require.NotContains(t, order, call.URI, "a call was made twice since")
		order = append(order, call.URI)
	}
	require.Subset(t, order, busyCalls)
	inOrder := func(uris ...string) {
		require.Equal(t, uris, slices.DeleteFunc(slices.Clone(order), func(uri string) bool { return !slices.Contains(uris, uri) }))
	}
	inOrder("/lane/held/hang", "/lane/held/next")
	inOrder("/lane/shared/hang", "/lane/shared/z")
	inOrder("/lane/broken/bad", "/lane/broken/next")
	inOrder("/record/hang", "/record/D", "/record/E")
	var backlog []string
	for n := range busyBacklog {
		backlog = append(backlog, fmt.Sprint("/paused/", n))
	}
	inOrder(backlog...)
}
