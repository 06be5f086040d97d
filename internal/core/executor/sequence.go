package executor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// run runs the sequences side by side. It returns the first error, which also ends the others.
func (e *execution) run(ctx context.Context) error {
	if e.Local {
		return e.sequence(ctx, e.Sequences[0])
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stop := e.journal.keepAlive(ctx, fail)
	defer stop()
	var running sync.WaitGroup
	var failed atomic.Bool
	note := func(err error) {
		if err != nil {
			fail(err)
			failed.Store(true)
		}
	}
	for _, sequence := range e.Sequences {
		release, err := e.Host.Admit(ctx, sequence)
		if err != nil {
			note(err)
			break
		}
		running.Go(func() {
			defer release()
			note(e.sequence(ctx, sequence))
		})
	}
	running.Wait()
	if failed.Load() {
		return context.Cause(ctx)
	}
	return nil
}

// sequence runs jobs in order. Those that it doesn't begin are released as queued.
func (e *execution) sequence(ctx context.Context, jobs []*job.Job) error {
	e.journal.working.Add(1)
	defer e.journal.working.Add(-1)
	passable := true
	for _, j := range jobs {
		var err error
		switch queued := j.State.Status == job.Queued; {
		case e.journal.released(j):
		case queued && (!passable || e.over(sequenceSlice)), e.paused(j):
			j.State.Status = job.Queued
			j.State.Seq++
			e.journal.note(j, true)
		case queued:
			// Storing this also stores the end of the job before.
			j.State.Settle()
			j.State.Seq++
			e.journal.note(j, false)
			if err = e.journal.storeTogether(ctx); err == nil {
				err = e.advance(ctx, j, false)
			}
		default:
			err = e.advance(ctx, j, e.interrupted(j))
		}
		if err != nil {
			return err
		}
		passable = j.State.Status == job.Done
	}
	return nil
}

// paused reports whether a job must wait for its queue to be resumed. One that may have begun goes on.
func (e *execution) paused(j *job.Job) bool {
	unbegun := j.State.Status == job.Queued || j.State.Status == job.Running && !j.State.Begun() && !e.interrupted(j)
	return unbegun && !e.Host.MayBegin()
}

// interrupted reports whether an earlier attempt may have died in the job's next effect.
// A retrying job in a workflow of its own has many attempts, but only a crash makes one this late.
func (e *execution) interrupted(j *job.Job) bool {
	if next := j.State.Lead().Tries.Next; j.State.Status == job.Retrying && !e.Interrupted && !e.Shared {
		return !next.IsZero() && time.Since(next) > trusted
	}
	return e.Interrupted || e.Retried
}

func (e *execution) over(slice time.Duration) bool {
	select {
	case <-e.Stopping:
		return true
	default:
		return time.Since(e.began) > slice
	}
}

// advance takes one job as far as this attempt should, and releases it.
func (e *execution) advance(ctx context.Context, j *job.Job, interrupted bool) error {
	state, stepper := &j.State, e.Host.Stepper(j, interrupted)
	for !state.Leaving && (state.Status == job.Running || state.Status == job.Retrying) {
		wasRetrying, replied := state.Status == job.Retrying, state.Reply != nil
		if err := stepper.Advance(ctx); err != nil {
			return err
		}
		// The workflow must hear at once of what a sender waits for, a list shows, or it has to wait for itself.
		news := !state.Smooth() || wasRetrying || replied != (state.Reply != nil)
		if news || e.Local || !e.Shared && !stepper.Repeating() || e.over(jobSlice) || !e.journal.note(j, false) {
			break
		}
		if err := e.journal.storeTogether(ctx); err != nil {
			return err
		}
	}
	if (!e.Shared || e.stays(state)) && e.journal.note(j, true) {
		return nil
	}
	return e.move(ctx, j)
}

// stays reports whether a job is to stay in its shared workflow. While there is little trouble, each gets a
// workflow of its own, where it shows. Only there does a connector's return end a long wait to retry.
func (e *execution) stays(state *job.State) bool {
	if state.Status.Ended() || state.Smooth() && !state.Leaving {
		return true
	}
	tries := &state.Lead().Tries
	return state.Rests() && (tries.Outage == "" || time.Until(tries.Next) < outageNap) && e.Host.Crowded()
}

// move gives a job a workflow of its own.
func (e *execution) move(ctx context.Context, j *job.Job) error {
	if err := e.journal.confirm(ctx); err != nil {
		return err
	}
	j.State.Leaving = false
	if err := e.Host.Move(ctx, j); err != nil {
		return err
	}
	e.noteMoved(j)
	return nil
}

func (e *execution) noteMoved(j *job.Job) {
	j.State = job.State{Status: j.State.Status, Seq: j.State.Seq + 1, Moved: true, Ended: job.Now()}
	e.journal.note(j, true)
}
