package activities

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/executor"
	"github.com/undercover/undercover/internal/core/job"
)

// Execute does an attempt of a task.
func (a *Activities) Execute(ctx context.Context, input job.Payload) (job.Payload, error) {
	task, err := job.Unpack[job.Task](input)
	if err != nil {
		return job.Payload{}, err
	}
	attempt := executor.Attempt{Task: task, Retried: activity.GetInfo(ctx).Attempt > 1}
	if activity.HasHeartbeatDetails(ctx) {
		var details job.Payload
		if err = activity.GetHeartbeatDetails(ctx, &details); err == nil {
			attempt.Checkpoint, err = job.Unpack[job.Progress](details)
		}
		if err != nil {
			return job.Payload{}, err
		}
	}
	return a.execute(ctx, attempt)
}

// localSlots bounds the local tasks in this process. Each holds a workflow task, so a receiver that
// hangs could otherwise take all of those, and stop every workflow.
var localSlots = make(chan struct{}, 200)

// ExecuteLocal does a new job's steps up to the end of its first effect, as a local activity. If there
// is no slot it does nothing, and the job then gets an ordinary activity.
func (a *Activities) ExecuteLocal(ctx context.Context, task job.Task) (job.Payload, error) {
	select {
	case localSlots <- struct{}{}:
		defer func() { <-localSlots }()
		defer a.Load.Reserve(task.Spec.Owner(), 1, task.Sequences[0][0].Size())()
		return a.execute(ctx, executor.Attempt{Task: task, Local: true})
	default:
		return job.Pack(job.Progress{}), nil
	}
}

func (a *Activities) execute(ctx context.Context, attempt executor.Attempt) (job.Payload, error) {
	plan, err := config.ReadPlan(attempt.Spec.Plan)
	if err != nil {
		return job.Payload{}, fmt.Errorf("this worker can't read the job's steps: %w", err)
	}
	release, ok := carry(attempt.Task, activity.GetInfo(ctx).TaskQueue)
	if !ok {
		return job.Payload{}, errMemoryFull(ctx)
	}
	defer release()
	first := attempt.Sequences[0][0]
	h := &host{Activities: a, task: attempt.Task, plan: plan, info: activity.GetInfo(ctx), interruptible: !attempt.Shared && first.State.Status == job.Retrying}
	attempt.Host, attempt.Stopping = h, activity.GetWorkerStopChannel(ctx)

	result, err := executor.Execute(ctx, attempt)
	updates := job.PackList(attempt.Shared, result.Updates)
	switch {
	case errors.Is(err, executor.ErrRefused) || !a.Store.Limit.Holds(updates):
		return job.Payload{}, temporal.NewNonRetryableApplicationError(executor.ErrRefused.Error(), "Refused", nil)
	case err == nil && result.RetryIn > 0:
		return job.Payload{}, temporal.NewApplicationErrorWithOptions(first.State.Failure().Message, "StepFailed", temporal.ApplicationErrorOptions{
			NextRetryDelay: result.RetryIn, Category: temporal.ApplicationErrorCategoryBenign,
		})
	}
	return updates, err
}
