package admin

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
)

// taskQueueTypes gives the type of task that each kind of step leaves to the user's own worker.
var taskQueueTypes = map[string]enumspb.TaskQueueType{
	"activity": enumspb.TASK_QUEUE_TYPE_ACTIVITY, "workflow": enumspb.TASK_QUEUE_TYPE_WORKFLOW, "signal": enumspb.TASK_QUEUE_TYPE_WORKFLOW,
}

const unpolledMessage = "No worker polls the task queue %q. Start yours, or correct `task_queue` and restart the job."

// unpolled says so if a job waits for the user's own code on a task queue that has no worker.
func (ad *Admin) unpolled(ctx context.Context, state *job.State) (*job.Failure, error) {
	if state.Status != job.Waiting || state.Lead().Await == nil {
		return nil, nil
	}
	for kind, target := range map[string]*job.Target{"activity": state.Lead().Await.Activity, "workflow": state.Lead().Await.Workflow} {
		if target == nil || target.TaskQueue == "" {
			continue
		}
		if polled, waiting, err := ad.store.Polled(ctx, target.TaskQueue, taskQueueTypes[kind]); err != nil || !polled && waiting > 0 {
			return &job.Failure{Message: fmt.Sprintf(unpolledMessage, target.TaskQueue), Step: state.Lead().Next}, err
		}
	}
	return nil, nil
}

// unpolledTaskQueues lists those that the config's steps name, and on which tasks wait with no worker.
func (ad *Admin) unpolledTaskQueues(ctx context.Context, cfg *config.Config) (found []Orphans, err error) {
	seen := map[string]bool{}
	for _, step := range cfg.Steps() {
		key := step.TaskQueue + "/" + taskQueueTypes[step.Kind].String()
		if step.TaskQueue == "" || seen[key] {
			continue
		}
		seen[key] = true
		polled, waiting, err := ad.store.Polled(ctx, step.TaskQueue, taskQueueTypes[step.Kind])
		if err != nil {
			return nil, err
		}
		if !polled && waiting > 0 {
			found = append(found, newOrphans("task_queue", step.TaskQueue, "", waiting))
		}
	}
	return found, nil
}
