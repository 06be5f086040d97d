package activities

import (
	"context"

	"github.com/undercover/undercover/internal/job"
)

// tickStarter is what a schedule's tick needs of the starter.
type tickStarter interface{} // TODO

// SubmitTick makes the job for one tick.
func (a *Activities) SubmitTick(context.Context, job.Payload) error { return nil }
