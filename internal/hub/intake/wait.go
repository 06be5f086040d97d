package intake

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
)

// Wait fills in receipts until each job is done, broken or removed. If ctx ends first, it returns
// ctx's error, and the receipts say how far the jobs had got.
func (in *Intake) Wait(ctx context.Context, receipts []Receipt) error {
	return in.await(ctx, receipts, func(state *job.State) bool { return state.Status.Stopped() })
}

// WaitForReply is Wait, but a job that has answered its sender has gone far enough.
func (in *Intake) WaitForReply(ctx context.Context, receipts []Receipt) error {
	return in.await(ctx, receipts, func(state *job.State) bool { return state.Reply != nil || state.Status.Stopped() })
}

func (in *Intake) await(ctx context.Context, receipts []Receipt, enough func(*job.State) bool) error {
	one := func(r *Receipt) error {
		state, err := in.store.Await(ctx, r.ID, enough)
		if state.Status != "" {
			r.Status, r.Output, r.Error, r.Reply = state.Status, state.Output, state.Failure(), state.Reply
		}
		if store.NotFound(err) {
			return refusal.New(refusal.NotFound, "There is no job %q.", r.ID)
		}
		return err
	}
	if len(receipts) == 1 {
		return one(&receipts[0])
	}
	var waits errgroup.Group
	waits.SetLimit(2 * job.SharedJobs)
	for i := range receipts {
		waits.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return one(&receipts[i])
		})
	}
	return waits.Wait()
}
