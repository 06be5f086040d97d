package activities

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/observe"
	"github.com/undercover/undercover/internal/stack"
)

// An activity doesn't hear of a pause or a removal, so it hands its jobs back before long.
const (
	// lineSlice is how long it goes on starting the jobs of a line.
	lineSlice = 200 * time.Millisecond
	// jobSlice is how long it goes on starting the steps of a job.
	jobSlice = time.Second
)

// turn is one attempt of the Advance activity.
type turn struct {
	*Activities
	job.Turn
	plan   *config.Plan
	ledger *ledger
	local  bool
	began  time.Time
	// stopping is closed when the worker is shutting down.
	stopping <-chan struct{}
}

// Advance runs jobs' steps until the jobs need their workflow: to store a result, retry, wait or end.
//
// A job in its own workflow comes back after each effect, so that each is one activity in the Web
// UI. Inside a loop, and in a shared workflow, results are stored as heartbeats instead.
func (a *Activities) Advance(ctx context.Context, input job.Payload) (job.Payload, error) {
	handed, err := job.Unpack[job.Turn](input)
	if err != nil {
		return job.Payload{}, err
	}
	t := &turn{
		Activities: a, Turn: handed, ledger: newLedger(ctx, a.Store, handed), began: time.Now(),
		local: activity.GetInfo(ctx).IsLocalActivity, stopping: activity.GetWorkerStopChannel(ctx),
	}
	if t.plan, err = config.ReadPlan(handed.Spec.Plan); err != nil {
		return job.Payload{}, fmt.Errorf("this worker can't read the job's steps: %w", err)
	}
	first := handed.Lines[0][0]
	retrying := !t.shared() && first.State.Status == job.Retrying
	fromBacklog := first.State.Tries.Held != ""
	if err := t.resume(ctx, retrying); err != nil {
		return job.Payload{}, err
	}
	if !retrying || t.released(first) || due(ctx, first) {
		if err := t.run(ctx); err != nil {
			return job.Payload{}, err
		}
	}
	// Only the workflow can move a job into a connector's backlog, or out of it.
	if retrying && first.State.Status == job.Retrying && !fromBacklog && first.State.Tries.Held == "" {
		return job.Payload{}, t.retryLater(ctx, first)
	}
	return t.ledger.result(), nil
}

func (t *turn) shared() bool { return t.Of > 0 }

// resume takes up the jobs where an earlier attempt of this activity left them.
func (t *turn) resume(ctx context.Context, retrying bool) error {
	if t.local || activity.GetInfo(ctx).Attempt == 1 {
		return nil
	}
	stored, err := t.ledger.restore(ctx)
	for _, line := range t.Lines {
		for _, j := range line {
			if update, ok := stored[j.ID]; ok {
				j.State = update.State
				t.ledger.note(j, update.Settled && (!retrying || j.State.Status != job.Retrying))
			}
			// It may have left just before that attempt ended.
			if err == nil && t.shared() && !t.ledger.settled(j) && j.State.Status != job.Queued {
				var left bool
				if left, err = t.Store.Exists(ctx, j.ID); left {
					t.markLeft(j)
				}
			}
		}
	}
	return err
}

// due reports whether a retrying job's time has come. A timer may be a moment early.
func due(ctx context.Context, j *job.Job) bool {
	wait := time.Until(j.State.Tries.Next)
	if wait > 20*time.Millisecond {
		return false
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return true
}

// retryLater leaves the next attempt to Temporal's own activity retry.
func (t *turn) retryLater(ctx context.Context, j *job.Job) error {
	if err := t.ledger.store(ctx); err != nil {
		return err
	}
	return temporal.NewApplicationErrorWithOptions(j.State.Error.Message, "StepFailed", temporal.ApplicationErrorOptions{
		NextRetryDelay: nap(j),
		Category:       temporal.ApplicationErrorCategoryBenign,
	})
}

// run runs the lines side by side.
func (t *turn) run(ctx context.Context) error {
	if t.local {
		return t.line(ctx, t.Lines[0])
	}
	ctx, stop := t.ledger.keepAlive(ctx)
	defer stop()
	if info := activity.GetInfo(ctx); t.Spec.Sync && info.TaskQueue == t.Spec.TaskQueue() {
		release, err := takeSlot(ctx, info)
		if err != nil {
			return err
		}
		defer release()
	}
	lines, ctx := errgroup.WithContext(ctx)
	for _, line := range t.Lines {
		lines.Go(func() error {
			stack.Grow()
			return t.line(ctx, line)
		})
	}
	return lines.Wait()
}

// line runs jobs in order. Those that it doesn't get to go back still queued.
func (t *turn) line(ctx context.Context, line []*job.Job) error {
	size := 0
	for _, j := range line {
		size += j.Size()
	}
	defer t.Load.Hold(t.Spec.Agent, 1, size)()
	passable := true
	for _, j := range line {
		var err error
		switch queued := j.State.Status == job.Queued; {
		case t.ledger.settled(j):
		case queued && (!passable || t.over(lineSlice)):
			j.State.Seq++
			t.ledger.note(j, true)
		case queued:
			// Storing this also stores the end of the job before.
			j.State.Status = job.Running
			j.State.Seq++
			t.ledger.note(j, false)
			if err = t.ledger.store(ctx); err == nil {
				err = t.job(ctx, j)
			}
		default:
			err = t.job(ctx, j)
		}
		if err != nil {
			return err
		}
		passable = j.State.Status == job.Done
	}
	return nil
}

func (t *turn) over(slice time.Duration) bool {
	select {
	case <-t.stopping:
		return true
	default:
		return time.Since(t.began) > slice
	}
}

// job advances one job as far as this activity should, and settles it.
func (t *turn) job(ctx context.Context, j *job.Job) error {
	machine := interp.New(t.plan, j, effects{t.Activities, t, j})
	for j.State.Status == job.Running || j.State.Status == job.Retrying {
		wasRetrying, replied := j.State.Status == job.Retrying, j.State.Reply != nil
		if err := t.advance(ctx, machine, j); err != nil {
			return err
		}
		stays := j.State.Status == job.Running && !t.local && !wasRetrying && replied == (j.State.Reply != nil) &&
			(t.shared() || machine.Repeating()) && !t.over(jobSlice)
		if !stays || !t.ledger.note(j, false) {
			break
		}
		if err := t.ledger.store(ctx); err != nil {
			return err
		}
	}
	t.report(j)
	ordinary := j.State.Status == job.Running || j.State.Status == job.Done
	if (ordinary || !t.shared()) && t.ledger.note(j, true) {
		return nil
	}
	return t.leave(ctx, j)
}

// advance breaks a job that makes the interpreter panic, which would else be tried for ever.
func (t *turn) advance(ctx context.Context, machine *interp.Machine, j *job.Job) error {
	ctx, end := observe.Advancing(ctx, &t.Spec, j)
	defer end()
	defer func() {
		if cause := recover(); cause != nil {
			t.Logger.Error("a step panicked", "job", j.ID, "panic", t.Config.Get().Secrets.Hide(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			j.State.Status, j.State.Error = job.Broken, &job.Failure{Message: "the hub failed on this step; its log has the cause", Step: j.State.Next}
		}
	}()
	return machine.Advance(ctx)
}

// leave moves a job that fails, waits or has grown large to a workflow of its own.
func (t *turn) leave(ctx context.Context, j *job.Job) error {
	if _, err := t.Store.Start(ctx, &job.Run{Spec: t.Spec, Jobs: []*job.Job{j}}); err != nil {
		return err
	}
	t.markLeft(j)
	return nil
}

func (t *turn) markLeft(j *job.Job) {
	j.State = job.State{Status: j.State.Status, Seq: j.State.Seq + 1, Left: true}
	t.ledger.note(j, true)
}

// report logs what a person would want to hear of.
func (t *turn) report(j *job.Job) {
	switch state := &j.State; {
	case state.Status == job.Broken:
		t.Logger.Error("job broken", "job", j.ID, "step", state.Error.Step, "error", state.Error.Message)
	case state.Status == job.Retrying && state.Tries.Used == 1:
		t.Logger.Warn("job retrying", "job", j.ID, "step", state.Error.Step, "error", state.Error.Message)
	}
}
