// Package executor does one attempt of a task: it runs jobs' steps until the jobs need their workflow,
// to store a result, to retry, to wait or to end. It knows nothing of Temporal but through its Host.
//
// A job in a workflow of its own is released after each effect, so that each is one activity in the Web
// UI. Inside a loop, and in a shared workflow, results are stored as checkpoints instead. Either way, a
// result is stored before the job's next effect begins.
//
// The one lease on the jobs is Temporal's, on the activity. A checkpoint renews it, and fails once
// another attempt has it; this one then ends before any further effect.
package executor

import (
	"context"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// A task doesn't hear of a removal, so it releases its jobs before long.
const (
	// sequenceSlice is how long it goes on starting the jobs of a sequence.
	sequenceSlice = 200 * time.Millisecond
	// jobSlice is how long it goes on starting the steps of a job.
	jobSlice = time.Second
	// outageNap is how often a job that failed during an outage looks whether its connector is back.
	// Only probes fail then, so there are few such jobs.
	outageNap = 10 * time.Second
)

// Host is what an attempt needs of the world.
type Host interface {
	// Stepper prepares to do a job's steps. With interrupted, its next effect may have been begun before.
	Stepper(j *job.Job, interrupted bool) Stepper
	// Checkpoint stores the updates in place of the last, and renews the lease. It fails with ErrLeaseLost or ErrRefused if trying again is of no use.
	Checkpoint(ctx context.Context, updates []value.Doc) error
	// Report tells the workflow of jobs that are released.
	Report(ctx context.Context, updates []value.Doc) error
	// Move starts a workflow of the job's own, unless it has one, and Moved reports whether it has.
	Move(ctx context.Context, j *job.Job) error
	Moved(ctx context.Context, id string) (bool, error)
	// Crowded reports whether the hub is so busy that jobs had better rest in their shared workflows than move.
	Crowded() bool
	// MayBegin reports whether the jobs' queue isn't paused.
	MayBegin() bool
	// Admit waits until there is memory for a sequence.
	Admit(ctx context.Context, sequence []*job.Job) (release func(), err error)
	// BackSince reports whether a connector that was down has come up after a time.
	BackSince(connector string, at time.Time) bool
}

// Stepper does one job's steps, as an interp.Machine does.
type Stepper interface {
	Advance(ctx context.Context) error
	Repeating() bool
}

// Attempt is one try of a task.
type Attempt struct {
	job.Task
	Host Host
	// Local is set for a local activity. That has no checkpoints, so it does one effect at most.
	Local bool
	// Retried is set after the first attempt, and Checkpoint is then the last that an earlier one stored.
	Retried    bool
	Checkpoint job.Progress
	// Stopping is closed when the worker is shutting down.
	Stopping <-chan struct{}
}

// Result is how an attempt has ended.
type Result struct {
	// Updates are those that the workflow hasn't been told of.
	Updates []value.Doc
	// RetryIn, if it isn't zero, says that the task is to be tried again after so long, from its checkpoint.
	RetryIn time.Duration
}

type execution struct {
	Attempt
	journal *journal
	began   time.Time
}

// Execute does an attempt. After an error, a later attempt goes on from the last checkpoint.
func Execute(ctx context.Context, a Attempt) (Result, error) {
	e := &execution{Attempt: a, journal: newJournal(a.Host, a.Task), began: time.Now()}
	first := a.Sequences[0][0]
	// Temporal does the waiting between the attempts of a step, unless the job waits in a connector's backlog.
	naps := func() bool {
		return !a.Shared && first.State.Status == job.Retrying && first.State.Lead().Tries.Backlog == ""
	}
	napping := naps()
	if err := e.resume(ctx, napping); err != nil {
		return Result{}, err
	}
	if !naps() || e.due(ctx, &first.State.Lead().Tries) {
		if err := e.run(ctx); err != nil {
			return Result{}, err
		}
	}
	if napping && naps() {
		return Result{RetryIn: nap(&first.State.Lead().Tries)}, e.journal.store(ctx)
	}
	return Result{Updates: e.journal.unreported()}, nil
}

// resume takes the jobs up where an earlier attempt left them.
func (e *execution) resume(ctx context.Context, napping bool) error {
	if !e.Retried && !e.Interrupted {
		return nil
	}
	stored := make(map[string]job.Update, len(e.Checkpoint))
	for _, update := range e.Checkpoint {
		stored[update.Job] = update
	}
	for _, j := range slices.Concat(e.Sequences...) {
		if update, ok := stored[j.ID]; ok {
			j.State = update.Whole(e.journal.base)
			e.journal.note(j, update.Released && (!napping || j.State.Status != job.Retrying))
		}
		if !e.Shared || e.journal.released(j) || j.State.Status == job.Queued {
			continue
		}
		// It may have moved just before that attempt ended.
		if moved, err := e.Host.Moved(ctx, j.ID); err != nil {
			return err
		} else if moved {
			e.noteMoved(j)
		}
	}
	return nil
}

// due reports whether the next attempt of a step may be made. A timer may be a moment early.
func (e *execution) due(ctx context.Context, tries *job.Tries) bool {
	if tries.Outage != "" && e.Host.BackSince(tries.Outage, tries.Failures[len(tries.Failures)-1].Time) {
		return true
	}
	wait := time.Until(tries.Next)
	if wait > 20*time.Millisecond {
		return false
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return true
}

// nap is how long a retrying job sleeps before it is looked at again.
func nap(tries *job.Tries) time.Duration {
	wait := max(time.Until(tries.Next), time.Millisecond)
	if tries.Outage != "" {
		return min(wait, outageNap)
	}
	return wait
}
