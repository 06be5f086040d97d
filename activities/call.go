package activities

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
)

// Call reads the connector anew for each attempt, so that a corrected one heals retrying jobs.
func (e effects) Call(ctx context.Context, call job.Call) (any, error) {
	cfg := e.Live.Get()
	c, release, err := e.connectors.Use(cfg, call.Connector)
	if err != nil {
		return nil, connector.WithoutSecrets(err, cfg.Secrets)
	}
	defer release()
	if err := e.takeSlot(ctx, c, call); err != nil {
		return nil, err
	}
	defer func() { <-c.Slots }()
	if spec := &e.task.Spec; !spec.Sync && (e.task.Shared || e.info.TaskQueue != spec.TaskQueue()) {
		load.GiveWay()
	}
	// A local activity that ran out of time would be run again, with its call still in flight.
	if deadline, _ := ctx.Deadline(); e.info.IsLocalActivity && time.Until(deadline) < c.Timeout(call)+time.Second {
		return nil, interp.ErrPause
	}
	began := time.Now()
	call.Unanswered = e.strand.Tries.Unanswered
	result, err := c.Attempt(ctx, call)
	err = connector.WithoutSecrets(err, cfg.Secrets)
	if ctx.Err() == nil {
		e.noteOutcome(call, began, err)
	}
	return result, err
}
