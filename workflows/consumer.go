package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// Consumer lets one process at a time consume for an agent. Its lease is an attempt of an activity that
// never succeeds: Temporal gives it to one process, and to the next when that fails it or misses its heartbeats.
func Consumer(ctx workflow.Context) error {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: noTimeLimit,
		HeartbeatTimeout:    job.ConsumerTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 1},
	}), job.ConsumeActivity).Get(ctx, nil)
}
