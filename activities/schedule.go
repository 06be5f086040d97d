package activities

import (
	"context"

	"github.com/undercover/undercover/internal/core/job"
)

// tickStarter is what a schedule's tick needs of the starter.
type tickStarter interface {
	SubmitTick(ctx context.Context, tick job.Tick) (job.TickOutcome, error)
}

// SubmitTick makes the job for one tick.
func (a *Activities) SubmitTick(ctx context.Context, input job.Payload) (job.Payload, error) {
	tick, err := job.Unpack[job.Tick](input)
	if err != nil {
		return job.Payload{}, err
	}
	outcome, err := a.Starter.SubmitTick(ctx, tick)
	return job.Pack(outcome), err
}
