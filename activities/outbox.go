package activities

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/core/job"
)

// commitsAtOnce bounds the commits for one connector. Thousands of jobs may share a few workflows
// and end together, while each of their calls starts one, which would swamp Temporal.
const commitsAtOnce = 8

type commitSlots struct{ byConnector sync.Map }

func (c *commitSlots) of(name string) *semaphore.Weighted {
	slots, _ := c.byConnector.LoadOrStore(name, semaphore.NewWeighted(commitsAtOnce))
	return slots.(*semaphore.Weighted)
}

// Commit adds the job's queue, which the interpreter doesn't know.
func (e effects) Commit(ctx context.Context, from *job.Job, calls []job.QueuedCall) error {
	slots := e.commits.of(calls[0].Call.Connector)
	if err := slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer slots.Release(1)
	return e.Intake.Commit(ctx, from, e.task.Spec.Queue, calls)
}
