package await

import (
	"cmp"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// Answerer gets waiting strands their answers.
type Answerer struct {
	Hub    job.Hub
	tokens Tokens
}

// Answer waits for what a strand has asked for. If ctx ends first, the answer means nothing.
func (a *Answerer) Answer(ctx workflow.Context, await *job.Await, summary string) job.Answer {
	switch {
	case await.Activity != nil:
		return resultOf(ctx, await.Activity, a.usersActivity(ctx, await.Activity, summary))
	case await.Workflow != nil:
		return resultOf(ctx, await.Workflow, a.usersWorkflow(ctx, await.Workflow, summary))
	case await.Backlog != "":
		return a.backlog(ctx, await.Backlog, summary)
	case await.Message != nil:
		post, err := Message(ctx, &a.tokens, *await.Message, await.Until, func(ctx workflow.Context, s job.Subscription) error {
			return Persistently(ctx, job.SubscribeActivity, summary, s)
		})
		return job.Answer{Value: post.Body, Message: post.ID, TimedOut: err != nil}
	default:
		// An error means that it was interrupted, which the caller sees for itself.
		_ = workflow.NewTimerWithOptions(ctx, max(0, await.Until.Sub(workflow.Now(ctx))), workflow.TimerOptions{Summary: summary}).Get(ctx, nil)
		return job.Answer{}
	}
}

// backlog waits in a connector's backlog, as an activity that holds no data.
func (a *Answerer) backlog(ctx workflow.Context, connector, summary string) job.Answer {
	return resultOf(ctx, &job.Target{Name: job.BacklogActivity}, workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           a.Hub.BacklogTaskQueue(connector),
		StartToCloseTimeout: job.LeaseTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 5 * time.Second},
		Summary:             summary,
	}), job.BacklogActivity, job.Pack(connector)))
}

func (a *Answerer) usersActivity(ctx workflow.Context, target *job.Target, summary string) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:              cmp.Or(target.TaskQueue, string(a.Hub)),
		StartToCloseTimeout:    target.Timeout.Std(),
		ScheduleToCloseTimeout: target.Timeout.Std() + target.Retry.For.Std(),
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:    min(target.Retry.Delay, target.Retry.MaxDelay).Std(),
			BackoffCoefficient: target.Retry.Factor,
			MaximumInterval:    target.Retry.MaxDelay.Std(),
			MaximumAttempts:    int32(target.Retry.Attempts),
		},
		Summary: summary,
	}), target.Name, job.PlainArgs(target.Args)...)
}

// usersWorkflow starts a child that outlives the job, or joins the workflow that already has its id.
func (a *Answerer) usersWorkflow(ctx workflow.Context, target *job.Target, summary string) workflow.Future {
	detached, _ := workflow.NewDisconnectedContext(ctx)
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(detached, workflow.ChildWorkflowOptions{
		WorkflowID:            target.WorkflowID,
		TaskQueue:             cmp.Or(target.TaskQueue, string(a.Hub)),
		ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		StaticSummary:         summary,
	}), target.Name, job.PlainArgs(target.Args)...)
	if err := child.GetChildWorkflowExecution().Get(detached, nil); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return child
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           string(a.Hub),
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 30 * time.Second},
		Summary:             summary,
	}), job.ResultActivity, target.WorkflowID)
}

func resultOf(ctx workflow.Context, target *job.Target, future workflow.Future) (answer job.Answer) {
	if workflow.Await(ctx, future.IsReady) != nil {
		return answer
	}
	var result job.Payload
	err := future.Get(ctx, &result)
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return job.Answer{Error: target.Name + " failed: " + failure.Message()}
	}
	if err != nil {
		return job.Answer{Error: target.Name + " failed: " + cmp.Or(errors.Unwrap(err), err).Error(), TimedOut: temporal.IsTimeoutError(err)}
	}
	if answer.Value, err = job.FromPlain(result); err != nil {
		return job.Answer{Error: target.Name + " failed: " + err.Error(), Unkept: true}
	}
	return answer
}
