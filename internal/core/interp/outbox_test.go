package interp

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// outboxRig runs the steps of one job, whose state goes through its stored form after each Advance.
type outboxRig struct {
	Effects
	t    *testing.T
	plan *config.Plan
	job  *job.Job
	// failures are returned by the next effects, and happened lists those that worked.
	failures  []error
	happened  []string
	committed []job.QueuedCall
	calls     []job.Call
}

func newOutboxRig(t *testing.T, input, steps string) *outboxRig {
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
connectors:
  now: {http: "http://127.0.0.1"}
  later:
    http: http://127.0.0.1
    mode: queue
    outbox: {queues: [{if: "${ request.body == 'big' }", queue: SYNC_QUEUE_1}, {if: "${ request.path == '/p' }", queue: async, order_by: "${ request.body }"}]}
  program: {command: [lp]}
services:
  queues: {steps: [{call: later, body: inner}]}
  fails: {steps: [{call: later, body: kept}, commit, {call: later, body: dropped}, {call: now, path: /fail}]}
agents:
  a: {`+steps+`}`), 0o600))
	cfg, err := config.Load(path)
	require.NoError(t, err)
	return &outboxRig{t: t, plan: cfg.Agents["a"].Plan, job: &job.Job{ID: "j", Lane: "callers", Input: value.Doc(input), State: job.NewState("")}}
}

func (r *outboxRig) run() *job.State {
	plan, err := config.ReadPlan(r.plan.Stored)
	require.NoError(r.t, err)
	for again := true; again; again = r.job.State.Status == job.Running {
		require.NoError(r.t, New(plan, r.job, r).Advance(r.t.Context()))
		r.job, err = job.Unpack[*job.Job](job.Pack(r.job))
		require.NoError(r.t, err)
		r.happened = append(r.happened, "stored")
	}
	return &r.job.State
}

func (r *outboxRig) effect(what string) (err error) {
	if len(r.failures) > 0 {
		err, r.failures = r.failures[0], r.failures[1:]
		return err
	}
	r.happened = append(r.happened, what)
	return nil
}

func (r *outboxRig) Call(_ context.Context, call job.Call) (any, error) {
	r.calls = append(r.calls, call)
	if call.Path == "/fail" {
		return nil, &job.Failure{Cause: job.Refused}
	}
	return nil, r.effect("call")
}

func (r *outboxRig) Commit(_ context.Context, _ *job.Job, calls []job.QueuedCall) error {
	what := "commit"
	for _, queued := range calls {
		what += " " + value.Text(queued.Call.Body.Value())
	}
	r.committed = append(r.committed, calls...)
	return r.effect(what)
}

func TestWhatACommitSends(t *testing.T) {
	for steps, want := range map[string][]string{
		`steps: [{call: later, body: a}, {call: later, body: b}]`:                                                                         {"commit a b", "stored"},
		`steps: [{service: queues}, {commit: }, {call: later, body: b}]`:                                                                  {"commit inner", "stored", "commit b", "stored"},
		`steps: [{call: later, body: a}, {call: now}]`:                                                                                    {"call", "stored", "commit a", "stored"},
		`steps: [{call: later, mode: run}]`:                                                                                               {"call", "stored"},
		`steps: [{call: later, body: a}, {log: "${ input.a.b }"}, commit]`:                                                                {"stored"},
		`steps: [{call: later, body: a}], output: "${ input.a.b }"`:                                                                       {"stored"},
		`steps: [{call: later, body: a}, {service: fails, on_error: continue}]`:                                                           {"commit a kept", "stored", "stored"},
		`steps: [{for_each: [1, 2], steps: [{call: later, body: "${ item }"}]}]`:                                                          {"commit 1 2", "stored"},
		`steps: [{call: later, body: a}, {for_each: [1], on_error: continue, steps: [{call: later, body: b}, {call: now, path: /fail}]}]`: {"stored", "commit a", "stored"},
	} {
		r := newOutboxRig(t, `{}`, steps)
		r.run()
		require.Equal(t, want, r.happened, steps)
	}
}

func TestACommitThatFailsIsRepeatedWithTheSameIDs(t *testing.T) {
	r := newOutboxRig(t, `{}`, `steps: [{id: c, call: later}], output: "${ steps.c.job }"`)
	r.failures = []error{&Transient{Failure: job.Failure{Message: "busy"}, Backoff: config.Retry{}.Backoff()}}
	require.Equal(t, &job.Failure{Message: "busy", Step: "commit"}, r.run().Failure())
	state := r.run()
	require.Equal(t, job.Done, state.Status)
	require.Nil(t, state.Failure())
	require.Equal(t, r.committed[0], r.committed[1])
	require.Equal(t, r.committed[0].JobID(), state.Output.Value())
}

func TestOutboxRulesReplaceTheCallersQueueAndOrder(t *testing.T) {
	r := newOutboxRig(t, `{}`, `steps: [{call: later, body: small}, {call: later, body: big}, {call: later, path: /p, body: x}]`)
	r.run()
	var places [][2]string
	for _, queued := range r.committed {
		places = append(places, [2]string{queued.Queue, queued.Lane})
	}
	require.Equal(t, [][2]string{{"", "callers"}, {"SYNC_QUEUE_1", ""}, {"async", job.Digest("x")[:16]}}, places)
}

func TestBeingHeldUsesTimeButNoAttempt(t *testing.T) {
	r := newOutboxRig(t, `{}`, `steps: [{call: now, on_error: continue}]`)
	policy := config.Retry{Attempts: 2, For: job.Duration(time.Minute)}.Backoff()
	held := &Transient{Backoff: policy, Backlog: "now"}
	r.failures = []error{held, held, held, &Transient{Backoff: policy, Outage: "now"}, &job.Failure{Cause: job.Refused}}
	for range 3 {
		tries := r.run().Lead().Tries
		require.Equal(t, job.Tries{Backlog: "now", Since: tries.Since, Next: tries.Since.Add(time.Minute)}, tries)
	}
	tries := r.run().Lead().Tries
	require.Equal(t, []any{1, "", "now"}, []any{tries.Count, tries.Backlog, tries.Outage})
	require.Equal(t, job.Done, r.run().Status)
	require.True(t, r.calls[0].Caught)
}

func TestOnlySomeFailuresLetAJobComeBackEarly(t *testing.T) {
	r := newOutboxRig(t, `{}`, `steps: [{call: now}]`)
	policy := config.Retry{Delay: job.Duration(time.Hour)}.Backoff()
	outage := &Transient{Backoff: policy, Outage: "now"}
	r.failures = []error{&Transient{Backoff: policy, Outage: "now", After: time.Second}, outage, outage}
	require.Empty(t, r.run().Lead().Tries.Outage, "Retry-After holds")
	require.Equal(t, "now", r.run().Lead().Tries.Outage)
	require.Empty(t, r.run().Lead().Tries.Outage, "it came early and failed again")
}

func TestAValueIsNeverACommandsOption(t *testing.T) {
	for args, want := range map[string][]string{
		`[-d, "--title=${ input.a }", "${ input.n }"]`: {"-d", "--title=-rf", "-5"},
		`[--, "${ input.a }"]`:                         {"--", "-rf"},
		`["${ input.a }"]`:                             nil,
		`["${ input.a }.txt"]`:                         nil,
		`"${ ['--', input.a] }"`:                       nil,
	} {
		r := newOutboxRig(t, `{"a":"-rf","n":-5}`, `steps: [{call: program, args: `+args+`}]`)
		if state := r.run(); want == nil {
			require.Contains(t, state.Failure().Message, "would be read as an option")
			require.Empty(t, r.calls)
		} else {
			require.Equal(t, want, r.calls[0].Args)
		}
	}
}
