package activities

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/observe"
)

// run runs the lines side by side.
func (t *turn) run(ctx context.Context) error {
	ctx, stop := t.ledger.keepAlive(ctx)
	defer stop()
	if info := activity.GetInfo(ctx); t.Spec.Sync && info.TaskQueue == t.Spec.TaskQueue() {
		release, err := takeSlot(ctx, info)
		if err != nil {
			return err
		}
		defer release()
	}
	return t.runLines(ctx)
}

// runLines returns the first error, which also ends the other lines.
func (t *turn) runLines(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var lines sync.WaitGroup
	var failed atomic.Bool
	note := func(err error) {
		if err != nil {
			fail(err)
			failed.Store(true)
		}
	}
	for _, line := range t.Lines {
		release, err := t.hold(ctx, line)
		if err != nil {
			note(err)
			break
		}
		lines.Add(1)
		go func() {
			defer lines.Done()
			defer release()
			note(t.line(ctx, line))
		}()
	}
	lines.Wait()
	if failed.Load() {
		return context.Cause(ctx)
	}
	return nil
}

// line runs jobs in order. Those that it doesn't get to go back still queued.
func (t *turn) line(ctx context.Context, line []*job.Job) error {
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
	machine.Interrupted = t.interrupted(ctx, j)
	for j.State.Status == job.Running || j.State.Status == job.Retrying {
		wasRetrying, replied := j.State.Status == job.Retrying, j.State.Reply != nil
		if err := t.advance(ctx, machine, j); err != nil {
			return err
		}
		stays := j.State.Status == job.Running && !t.local && !wasRetrying && replied == (j.State.Reply != nil) &&
			(t.Shared || machine.Repeating()) && !t.over(jobSlice)
		if !stays || !t.ledger.note(j, false) {
			break
		}
		if err := t.ledger.store(ctx); err != nil {
			return err
		}
	}
	t.report(j)
	ordinary := j.State.Status == job.Running || j.State.Status == job.Done
	if (ordinary || !t.Shared) && t.ledger.note(j, true) {
		return nil
	}
	return t.leave(ctx, j)
}

// interrupted reports whether an earlier attempt of this activity may have died in the job's next effect.
// A retrying job has many attempts, but only a crash makes one this late.
func (t *turn) interrupted(ctx context.Context, j *job.Job) bool {
	if j.State.Status == job.Retrying {
		return !j.State.Tries.Next.IsZero() && time.Since(j.State.Tries.Next) > lease
	}
	return t.Again || activity.GetInfo(ctx).Attempt > 1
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
	if err := t.ledger.confirm(ctx); err != nil {
		return err
	}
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
