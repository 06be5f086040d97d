package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"golang.org/x/sys/unix"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/internal/test/verdict"
	"github.com/undercover/undercover/starter"
	"github.com/undercover/undercover/worker"
)

var (
	faultSeed   = flag.Uint64("seed", 1, "the seed of the fault test's schedule")
	faultCount  = flag.Int("faults", 9, "how many faults the fault test makes")
	faultEvents = flag.Int("events", 3000, "how many events the fault test sends")
)

const faultConfig = `
connectors:
  out:
    http: ${ env.RECEIVER }
    headers: {X-Hub: "${ env.HUB }"}
    timeout: 5s
    retry: {delay: 50ms, max_delay: 1s}
services:
  two:
    description: revision %d
    steps:
      - {call: out, path: /1, body: "${ input }", headers: {X-Job: "${ job.id }"}}
      - {call: out, path: /2, body: "${ input }", headers: {X-Job: "${ job.id }"}}
agents:
  loose: {service: two}
  serial: {service: two, queue: SYNC_QUEUE_1}
  keyed: {service: two, order_by: "${ input.lane }"}
  # Each event of these has a key of its own.
  loose-once: {service: two, id: "${ input.n }"}
  keyed-once: {service: two, id: "${ input.n }", order_by: "${ input.lane }"}
`

// trial is one round of faults: two hubs and a program with the plugin, on a further process's Temporal server, with their senders and receiver.
type trial struct {
	t        *testing.T
	chance   *rand.Rand
	engine   *hubtest.Hub
	hubs     []*hubtest.Hub
	temporal client.Client
	program  *starter.Starter

	// mischief is what the receiver does to its next few calls.
	mischief chan func(http.ResponseWriter)
	// allowed paces the senders, so that there is traffic during every fault.
	allowed, made atomic.Int64
	// twice counts the events that were sent side by side.
	twice atomic.Int64

	mu         sync.Mutex
	log        verdict.Log
	terminated map[string]bool
}

// TestFaults holds the hub to promises 1 to 4 under a seeded schedule of faults.
func TestFaults(t *testing.T) {
	t.Parallel()
	r := newTrial(t)
	var senders sync.WaitGroup
	for sender, agent := range []string{"serial", "keyed", "keyed", "loose", "loose", "keyed-once", "loose-once"} {
		senders.Go(func() { r.send(sender, agent) })
	}
	faults := []func(){r.kill, r.freeze, r.restartTemporal, r.fillDisk, r.reload, r.terminate, r.failCalls, r.hangCalls, r.dropCalls}
	for n := range *faultCount {
		if n%len(faults) == 0 {
			r.chance.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		before := r.allowed.Load()
		after := int64(*faultEvents * (n + 1) / *faultCount)
		r.allowed.Store(after)
		hubtest.Eventually(t, "traffic", func() bool { return r.made.Load() >= (before+after)/2 })
		faults[n%len(faults)]()
	}
	senders.Wait()
	r.settle()
	requireReadersAgree(t, r.temporal)

	r.mu.Lock()
	defer r.mu.Unlock()
	violations := verdict.Judge(r.log)
	require.Empty(t, violations[:min(len(violations), 20)], "seed %d", *faultSeed)
	require.True(t, slices.ContainsFunc(r.log.Sent, func(s verdict.Sent) bool { return strings.Contains(s.Job, "-once-") && job.IsMember(s.Job) }),
		"no job with a key of its own has shared a workflow")
	t.Logf("%d faults, %d events, of which %d twice, %d calls, no violation", *faultCount, len(r.log.Sent), r.twice.Load(), len(r.log.Calls))
}

func newTrial(t *testing.T) *trial {
	r := &trial{
		t: t, chance: rand.New(rand.NewPCG(*faultSeed, 0)), log: verdict.Log{Steps: 2},
		mischief: make(chan func(http.ResponseWriter), 10_000), terminated: map[string]bool{},
	}
	receiver := hubtest.NewReceiver(t, r.receive)
	r.engine = hubtest.New(t, fmt.Sprintf(faultConfig, 0), "RECEIVER", receiver.URL, "HUB", "none").Serve("--only", "api")
	for _, name := range []string{"first", "second"} {
		r.engine.Env["HUB"] = name
		r.hubs = append(r.hubs, r.engine.Join())
	}
	r.temporal = r.engine.Client()
	config := strings.NewReplacer("${ env.RECEIVER }", receiver.URL, "${ env.HUB }", "program").Replace(fmt.Sprintf(faultConfig, 0))
	r.program = newStarter(t, r.temporal, config, starter.Options{Logger: slog.New(slog.DiscardHandler)})
	w := sdkworker.New(r.temporal, r.program.TaskQueue(), sdkworker.Options{Plugins: []sdkworker.Plugin{worker.NewPlugin(r.program)}})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return r
}

func (r *trial) receive(w http.ResponseWriter, c hubtest.Call) {
	var event struct{ N int }
	_ = json.Unmarshal([]byte(c.Body), &event) // an unreadable one shows as a loss
	var mischief func(http.ResponseWriter)
	select {
	case mischief = <-r.mischief:
	default:
	}
	r.mu.Lock()
	r.log.Calls = append(r.log.Calls, verdict.Call{
		N: event.N, Step: int(c.URI[1] - '0'), Job: c.Header.Get("X-Job"), Key: c.Key(), Hub: c.Header.Get("X-Hub"),
		From: c.Time, To: time.Now(), Taken: mischief == nil,
	})
	r.mu.Unlock()
	if mischief != nil {
		mischief(w)
	}
}

// send sends events in order until there are enough: mostly in batches with a key, which it sends
// until they are acknowledged, and sometimes singly without one, which it sends once. A request
// whose events have keys of their own is sometimes sent to both hubs and through the program, side by side.
func (r *trial) send(sender int, agent string) {
	chance := rand.New(rand.NewPCG(*faultSeed, uint64(sender)+1))
	kind, ownKeys := strings.CutSuffix(agent, "-once")
	for first := true; r.t.Context().Err() == nil && r.made.Load() < int64(*faultEvents); first = false {
		if !first && r.made.Load() >= r.allowed.Load() {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		size, keyed := 1, ownKeys || chance.IntN(4) > 0
		if keyed && chance.IntN(4) > 0 {
			size += chance.IntN(max(8, *faultEvents / *faultCount / map[bool]int{true: 40, false: 10}[agent == "serial"]))
		}
		if ownKeys && (first || chance.IntN(30) == 0) {
			size += 130 // more than ordinary traffic, so that they share workflows
		}
		sent, lines := make([]verdict.Sent, size), make([]string, size)
		for i := range sent {
			sent[i].N = int(r.made.Add(1))
			sent[i].Lane = map[string]string{"serial": "serial", "keyed": fmt.Sprint(sender, "/", chance.IntN(50))}[kind]
			lines[i] = fmt.Sprintf(`{"n":%d,"lane":%q}`, sent[i].N, sent[i].Lane)
		}
		headers := []string{"Content-Type", "application/x-ndjson"}
		if keyed && !ownKeys {
			headers = append(headers, "Idempotency-Key", fmt.Sprint(sent[0].N))
		}
		for again := true; again && r.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			post := func(hub int) hubtest.Response {
				response, _ := hubtest.Do(http.MethodPost, r.hubs[hub].Events+"/events/"+agent, strings.Join(lines, "\n"), headers...)
				return response
			}
			hub := chance.IntN(2)
			var twin sync.WaitGroup
			if ownKeys && chance.IntN(3) == 0 {
				twin.Go(func() { post(1 - hub) })
				twin.Go(func() { r.sendThroughProgram(agent, lines[:min(len(lines), 10)]) })
				r.twice.Add(int64(len(lines)))
			}
			response := post(hub)
			twin.Wait()
			for i, receipt := range response.Jobs() {
				sent[i].Job = receipt.ID
			}
			again = keyed && sent[0].Job == ""
		}
		r.mu.Lock()
		r.log.Sent = append(r.log.Sent, sent...)
		r.mu.Unlock()
	}
}

// sendThroughProgram stops at the first failure, as a later event would else pass that one.
func (r *trial) sendThroughProgram(agent string, events []string) {
	for _, event := range events {
		if _, err := r.program.Send(r.t.Context(), starter.Event{Message: agent, Body: json.RawMessage(event)}); err != nil {
			return
		}
	}
}

func (r *trial) outage(o verdict.Outage, during func()) {
	o.From = time.Now()
	during()
	o.To = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.Outages = append(r.log.Outages, o)
}

func (r *trial) kill() {
	hub := r.hubs[r.chance.IntN(2)]
	r.outage(verdict.Outage{Hub: hub.Env["HUB"]}, hub.Restart)
}

// freeze stops a hub for a while, sometimes long enough for its jobs to go on elsewhere.
func (r *trial) freeze() {
	hub := r.hubs[r.chance.IntN(2)]
	r.outage(verdict.Outage{Hub: hub.Env["HUB"], Frozen: true}, func() {
		require.NoError(r.t, hub.Cmd.Process.Signal(syscall.SIGSTOP))
		time.Sleep(time.Duration(r.chance.Float64() * 1.4 * float64(job.LeaseTimeout)))
		require.NoError(r.t, hub.Cmd.Process.Signal(syscall.SIGCONT))
	})
}

func (r *trial) restartTemporal() { r.outage(verdict.Outage{}, r.engine.Restart) }

// fillDisk makes every write to the server's files fail for a while.
func (r *trial) fillDisk() {
	r.outage(verdict.Outage{}, func() {
		for _, size := range []uint64{1, unix.RLIM_INFINITY} {
			require.NoError(r.t, unix.Prlimit(r.engine.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
			time.Sleep(time.Second)
		}
	})
}

func (r *trial) reload() {
	r.engine.WriteFile("undercover.yaml", fmt.Sprintf(faultConfig, r.chance.Int()))
	require.NoError(r.t, r.hubs[r.chance.IntN(2)].Cmd.Process.Signal(syscall.SIGHUP))
}

// terminate ends both queues' workflows, and that of the serial job that called last.
func (r *trial) terminate() {
	victims := []string{job.DefaultHub.QueueID("async"), job.DefaultHub.QueueID("SYNC_QUEUE_1")}
	r.mu.Lock()
	for _, call := range slices.Backward(r.log.Calls) {
		if strings.HasPrefix(call.Job, "serial") {
			victims, r.terminated[job.Home(call.Job)] = append(victims, job.Workflows(call.Job)...), true
			break
		}
	}
	r.mu.Unlock()
	r.outage(verdict.Outage{}, func() {
		for _, victim := range victims {
			_ = r.temporal.TerminateWorkflow(r.t.Context(), victim, "", "a fault") // it may have ended
		}
	})
}

func (r *trial) misbehave(calls int, how func(http.ResponseWriter)) {
	for range calls {
		r.mischief <- how
	}
}

func (r *trial) failCalls() {
	// Sometimes so many that jobs retry in their shared workflows.
	r.misbehave([]int{20, 400}[r.chance.IntN(2)], func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) })
}
func (r *trial) dropCalls() {
	r.misbehave(10, func(http.ResponseWriter) { panic(http.ErrAbortHandler) })
}

func (r *trial) hangCalls() {
	r.misbehave(3, func(http.ResponseWriter) {
		time.Sleep(6 * time.Second)
		panic(http.ErrAbortHandler)
	})
}

// settle waits until no more is to come. Only a job of a terminated workflow may have been removed.
func (r *trial) settle() {
	outstanding := func() (open []*verdict.Sent) {
		r.mu.Lock()
		defer r.mu.Unlock()
		finished := map[int]bool{}
		for _, call := range r.log.Calls {
			finished[call.N] = finished[call.N] || call.Taken && call.Step == r.log.Steps
		}
		for i := range r.log.Sent {
			if sent := &r.log.Sent[i]; sent.Job != "" && !sent.Removed && !finished[sent.N] {
				open = append(open, sent)
			}
		}
		return open
	}
	markRemoved := func() {
		for i := range r.log.Sent {
			if sent := &r.log.Sent[i]; r.terminated[job.Home(sent.Job)] && !sent.Removed {
				sent.Removed = r.engine.Job(sent.Job).Status == job.Removed
			}
		}
	}
	defer markRemoved()
	for fewest, since := *faultEvents*2, time.Now(); time.Since(since) < hubtest.Patience; time.Sleep(500 * time.Millisecond) {
		open := outstanding()
		if len(open) == 0 {
			return
		} else if len(open) < fewest {
			fewest, since = len(open), time.Now()
			continue
		}
		markRemoved()
	}
	r.t.Logf("stuck:\n%s%s", r.engine.Run("queues"), r.engine.Run("jobs", "show", outstanding()[0].Job))
}
