package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

// callsAtOnce is how many calls of a commit are stored before it looks whether it should stop.
const callsAtOnce = 256

// Commit makes a job of each call that a job on a queue has queued.
func (in *Intake) Commit(ctx context.Context, from *job.Job, queue string, calls []job.QueuedCall) error {
	items, err := in.callItems(from, queue, calls)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(items, callsAtOnce) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, err := in.submit(ctx, chunk, false); err != nil {
			return forStep(err)
		}
	}
	return nil
}

// callItems checks every call before any is stored, so that a commit that can't succeed sends none.
func (in *Intake) callItems(from *job.Job, callersQueue string, calls []job.QueuedCall) ([]*item, error) {
	cfg, items := in.config.Get(), make([]*item, len(calls))
	for i, queued := range calls {
		call, name := queued.Call, cmp.Or(queued.Queue, callersQueue)
		queue := cfg.Queues[name]
		if queue == nil {
			return nil, fmt.Errorf("the config has no queue %q any more; put it back and requeue, or restart the job", name)
		}
		plan := cfg.SendPlan(call.Connector, queued.Drop)
		spec := in.spec(queue, queued.Lane != "", plan)
		spec.Connector, call.Key = call.Connector, ""
		items[i] = &item{spec: spec, scope: job.OutboxScope, alone: !in.keyTable || !queue.Shares(), job: &job.Job{
			Key: queued.Call.Key, Parent: from.ID, Depth: from.Depth + 1, Lane: queued.Lane, Event: job.Event{Time: job.Now()},
			Input: job.Marshal(call), State: interp.Start(plan),
		}}
		if err := items[i].fits(); err != nil {
			return nil, fmt.Errorf("the call to %s is too large to queue: %w", call.Connector, err)
		}
	}
	return items, nil
}
