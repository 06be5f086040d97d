package activities

import (
	"context"
	"math/rand/v2"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
)

// taskWeight is what a task counts for, in jobs, beside its data. It keeps an agent to a third of a worker's slots.
const taskWeight = 3

// carried is the tasks in this process, whether their jobs run or wait.
var carried load.Gauge

// carry reports whether the process has room for a task. It hasn't only when it meets much at once: jobs that
// were accepted elsewhere or while a queue was closed, or that wake together. A backlog's workers wait for room before they poll.
func carry(task job.Task, taskQueue string) (release func(), ok bool) {
	owner, size := task.Spec.Owner(), 0
	if taskQueue != task.Spec.TaskQueue() {
		owner = taskQueue
	} else if carried.Full(owner) != nil {
		return nil, false
	}
	for _, sequence := range task.Sequences {
		size += sizeOf(sequence)
	}
	return carried.Reserve(owner, taskWeight, size), true
}

// errMemoryFull fails the activity, so that Temporal retries it once memory is free. It uses up none of a step's attempts.
func errMemoryFull(ctx context.Context) error {
	longest := min(time.Duration(activity.GetInfo(ctx).Attempt)*time.Second, 30*time.Second)
	return temporal.NewApplicationErrorWithOptions("the worker has no memory for the jobs yet", "NoRoom", temporal.ApplicationErrorOptions{
		NextRetryDelay: 100*time.Millisecond + rand.N(longest), Category: temporal.ApplicationErrorCategoryBenign,
	})
}

func sizeOf(jobs []*job.Job) (size int) {
	for _, j := range jobs {
		size += j.Size()
	}
	return size
}
