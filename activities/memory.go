package activities

import (
	"context"
	"math/rand/v2"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/load"
)

// smallTask is the size of data that the worker's slots bound well enough.
const smallTask = 16 << 10

// carried is the data of the tasks in this process, whether their jobs run or wait for memory.
var carried load.Gauge

// carry reports whether the process has memory for a task's data. It hasn't only when it meets a
// backlog that was accepted elsewhere, or while a queue was closed.
func carry(task job.Task) (release func(), ok bool) {
	size := 0
	for _, sequence := range task.Sequences {
		size += sizeOf(sequence)
	}
	if size <= smallTask {
		return func() {}, true
	}
	if carried.Full(task.Spec.Agent) != nil {
		return nil, false
	}
	return carried.Reserve(task.Spec.Agent, 0, size), true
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
