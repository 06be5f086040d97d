package activities

import (
	"context"

	"github.com/undercover/undercover/internal/core/job"
)

// SubmitTick makes the job for one tick.
func (a *Activities) SubmitTick(ctx context.Context, input job.Payload) (job.Payload, error) {
	tick, err := job.Unpack[job.Tick](input)
	if err != nil {
		return job.Payload{}, err
	}
	outcome, err := a.Ticks.SubmitTick(ctx, tick)
	return job.Pack(outcome), err
}
