package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// Tick is what a schedule starts. It hands the tick to its agent's queue as a job, and ends.
func Tick(ctx workflow.Context, input job.Payload) (job.Payload, error) {
	schedule, err := job.Unpack[job.Schedule](input)
	if err != nil {
		return job.Payload{}, err
	}
	info := workflow.GetInfo(ctx)
	tick := job.Tick{Schedule: schedule, Due: info.WorkflowStartTime, Started: info.WorkflowStartTime, RunID: info.OriginalRunID}
	if due, ok := workflow.GetTypedSearchAttributes(ctx).GetTime(job.DueAttribute); ok {
		tick.Due = due
	}
	// It is no local activity, so that another process can take a tick that this one turns down.
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 20 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 30 * time.Second},
		Summary:             schedule.Agent,
	})
	var outcome job.Payload
	err = workflow.ExecuteActivity(ctx, job.TickActivity, job.Pack(tick)).Get(ctx, &outcome)
	return outcome, err
}
