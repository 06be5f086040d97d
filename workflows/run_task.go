package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
)

const (
	// noTimeLimit is for activities whose heartbeats find a dead worker, and whose steps have their own time-outs.
	noTimeLimit = 365 * 24 * time.Hour
	// localTimeLimit bounds a local activity, which holds a workflow task. It makes no call that could take longer.
	localTimeLimit = 2 * time.Minute
	// firstTaskEvents is the length of a history whose first workflow task is being tried for the first time.
	firstTaskEvents = 3
)

type startedTask struct {
	workflow.Future
	number int
}

// execute starts a task's activity, with the task's number as its id.
func execute(ctx workflow.Context, c run.Execute) workflow.Future {
	first := c.Sequences[0][0]
	summary := first.State.Lead().Next
	if count := len(slices.Concat(c.Sequences...)); count > 1 {
		summary = fmt.Sprintf("%s (%d jobs)", summary, count)
	}
	if c.Local {
		// A local activity gets its input as it is in memory, and runs again unseen if its workflow task is lost.
		own := *first
		own.State.Strands = slices.Clone(own.State.Strands)
		c.Sequences, c.Interrupted = [][]*job.Job{{&own}}, workflow.GetInfo(ctx).GetCurrentHistoryLength() > firstTaskEvents
		return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
			StartToCloseTimeout: localTimeLimit, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}, Summary: summary,
		}), job.ExecuteLocalActivity, c.Task)
	}
	options := workflow.ActivityOptions{
		ActivityID: job.TaskID(c.Number), StartToCloseTimeout: noTimeLimit, HeartbeatTimeout: job.LeaseTimeout,
		// This paces only what follows a crash. The executor counts a step's attempts, and sets their times.
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 5 * time.Second},
		WaitForCancellation: true, Summary: summary,
	}
	if wait := c.Until.Sub(workflow.Now(ctx)); c.Backlog != "" && wait > 0 {
		options.TaskQueue, options.ScheduleToStartTimeout = c.Spec.Hub.BacklogTaskQueue(c.Backlog), wait
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), job.ExecuteActivity, job.PackFor(c.Shared, c.Task))
}

func (r *runner) finishedTasks() (events []run.Event) {
	r.tasks = slices.DeleteFunc(r.tasks, func(t startedTask) bool {
		if !t.IsReady() {
			return false
		}
		finished := run.Finished{Task: t.number}
		var result job.Payload
		if err := t.Get(r.ctx, &result); err == nil {
			finished.Progress, _ = job.Unpack[job.Progress](result) // if a person has completed it by hand, its jobs go on as they were
		} else if failure, ok := errors.AsType[*temporal.ActivityError](err); ok {
			// The SDK gives a cancelled activity this state too.
			finished.Refused = failure.RetryState() == enumspb.RETRY_STATE_NON_RETRYABLE_FAILURE && !temporal.IsCanceledError(err)
		}
		delete(r.cancels, t.number)
		events = append(events, finished)
		return true
	})
	return events
}
