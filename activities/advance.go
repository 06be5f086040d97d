package activities

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
)

// An activity doesn't hear of a pause or a removal, so it hands its jobs back before long.
const (
	// lineSlice is how long it goes on starting the jobs of a line.
	lineSlice = 200 * time.Millisecond
	// jobSlice is how long it goes on starting the steps of a job.
	jobSlice = time.Second
)

// turn is one attempt of the Advance or Begin activity.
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

// newTurn counts the turn's data against the process's memory until release is called.
func (a *Activities) newTurn(ctx context.Context, handed job.Turn) (_ *turn, release func(), _ error) {
	plan, err := config.ReadPlan(handed.Spec.Plan)
	if err != nil {
		return nil, nil, fmt.Errorf("this worker can't read the job's steps: %w", err)
	}
	t := &turn{
		Activities: a, Turn: handed, plan: plan, ledger: newLedger(ctx, a.Store, handed), began: time.Now(),
		local: activity.GetInfo(ctx).IsLocalActivity, stopping: activity.GetWorkerStopChannel(ctx),
	}
	release, ok := t.carry()
	if !ok {
		return nil, nil, errNoRoom(ctx)
	}
	return t, release, nil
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
	t, release, err := a.newTurn(ctx, handed)
	if err != nil {
		return job.Payload{}, err
	}
	defer release()
	first := handed.Lines[0][0]
	retrying := !t.Shared && first.State.Status == job.Retrying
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

// resume takes up the jobs where an earlier attempt of this activity left them.
func (t *turn) resume(ctx context.Context, retrying bool) error {
	if activity.GetInfo(ctx).Attempt == 1 && !t.Again {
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
			if err == nil && t.Shared && !t.ledger.settled(j) && j.State.Status != job.Queued {
				var left bool
				left, err = t.Store.Exists(ctx, j.ID)
				if left {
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
