package interp_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

// TestMain makes every run draw the same plans. -rapid.seed=0 draws others.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the flag exists, and takes a number
	os.Exit(m.Run())
}

// effect is something that a job did outside, with all that it sent.
type effect struct{ key, sent string }

// journal is an outside world that notes each effect. It refuses calls to /fail, and echoes the rest.
type journal struct {
	interp.Effects
	effects []effect
	// lost reports whether an effect, which has happened, seems to have failed.
	lost func() bool
}

func (w *journal) note(key string, sent any) error {
	w.effects = append(w.effects, effect{key, string(job.Marshal(sent))})
	if !w.lost() {
		return nil
	}
	return &interp.Transient{Failure: job.Failure{Message: "no answer"}, Backoff: config.Retry{}.Backoff()}
}

func (w *journal) Call(ctx context.Context, call job.Call) (any, error) {
	if err := w.note(call.Key, call); err != nil {
		return nil, err
	}
	return new(echo).Call(ctx, call)
}

func (w *journal) Emit(_ context.Context, e interp.Emission) (any, error) {
	return []any{e.Key}, w.note(e.Key, e.Body)
}

func (w *journal) Commit(_ context.Context, _ *job.Job, calls []job.QueuedCall) error {
	return w.note("commit of "+calls[0].Call.Key, calls)
}

func (*journal) Log(*job.Job, string) {}

// randomSteps writes steps whose effects carry all that is in scope, and a last one that gathers it.
func randomSteps(t *rapid.T, depth int) string {
	seen := `"${ [steps, input] }"`
	if depth > 0 {
		seen = `"${ [keys(steps), item, index] }"`
	}
	kinds := []string{
		"call: out, body: " + seen, "call: out, mode: queue, body: " + seen, "commit: true", "emit: a, body: " + seen,
		"set: " + seen, "reply: {body: " + seen + "}", "sleep: 1h", "service: twice, with: {n: 1.50}", "service: countdown, with: {n: 1}",
		"call: out, path: /fail, on_error: continue", "call: out, path: /fail",
	}
	if depth < 2 {
		kinds = slices.Insert(kinds, 1, "for_each", "on_error: continue, for_each")
	}
	var steps []string
	for i := range rapid.IntRange(1, 4).Draw(t, "length") {
		step := rapid.SampledFrom(kinds).Draw(t, "kind")
		if strings.HasSuffix(step, "for_each") {
			step += `: "${ input.items }", steps: ` + randomSteps(t, depth+1)
		}
		steps = append(steps, fmt.Sprintf("{id: s%d%d, if: %t, %s}", depth, i, rapid.IntRange(0, 5).Draw(t, "skip") < 5, step))
	}
	return fmt.Sprintf(`[%s, {id: all%d, set: "${ steps }"}]`, strings.Join(steps, ", "), depth)
}

// resume does a workflow's part, without the waiting. It reports whether the job goes on.
func resume(state *job.State) bool {
	if state.Status == job.Waiting {
		state.Resolve("", job.Answer{})
	}
	if state.Status.Stopped() {
		return false
	}
	state.Status, state.Lead().Tries.Next = job.Running, time.Time{}
	return true
}

func throughStorage[T any](t *rapid.T, v T) T {
	stored, err := job.Unpack[T](job.Pack(v))
	require.NoError(t, err)
	return stored
}

// runWithFaults loses answers and whole advances, and restores the job from its checkpoints, all at random.
func runWithFaults(t *rapid.T, plan *config.Plan, j *job.Job) (*job.Job, []effect) {
	faults := rapid.IntRange(0, 20).Draw(t, "faults")
	fault := func(name string) bool {
		if faults == 0 || !rapid.Bool().Draw(t, name) {
			return false
		}
		faults--
		return true
	}
	world := &journal{lost: func() bool { return fault("lost answer") }}
	machine, base := interp.New(plan, j, world), job.BaseOf(&j.State)
	for resume(&j.State) {
		stored, before := throughStorage(t, j), len(world.effects)
		require.NoError(t, machine.Advance(t.Context()))
		require.LessOrEqual(t, len(world.effects), before+1, "a second effect began before the first was stored")
		if !fault("crash") {
			stored.State = throughStorage(t, job.Update{State: j.State}.Trim(base)).Whole(base)
			if j.State.Status == job.Running && rapid.Bool().Draw(t, "same machine") {
				continue
			}
		}
		j, machine = stored, interp.New(plan, stored, world)
		if rapid.Bool().Draw(t, "another activity") {
			base = job.BaseOf(&j.State)
		}
	}
	return j, world.effects
}

// outcome is what a sender or a person gets of a job.
func outcome(j *job.Job) string {
	return string(job.Marshal([]any{j.State.Status, j.State.Output, j.State.Reply, j.State.Failure()}))
}

func TestAJobEndsTheSameHoweverOftenItIsRestoredOrRepeatsAnEffect(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		plan, straight := admit(t, dir, `output: "${ steps.all0 }", steps: `+randomSteps(t, 0), `{"items":[1,2.50]}`)
		troubled, effects := runWithFaults(t, plan, throughStorage(t, straight))

		world := &journal{lost: func() bool { return false }}
		for machine := interp.New(plan, straight, world); resume(&straight.State); {
			require.NoError(t, machine.Advance(t.Context()))
		}
		require.Equal(t, outcome(straight), outcome(troubled))
		require.Equal(t, world.effects, slices.Compact(effects), "only the latest effect may be repeated, and only as it was")
		keys := map[string]bool{}
		for _, e := range world.effects {
			require.False(t, keys[e.key], "two effects have the key %s", e.key)
			keys[e.key] = true
		}
	})
}
