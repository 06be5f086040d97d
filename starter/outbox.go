package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// callsAtOnce is how many calls of a commit are stored before it looks whether it should stop.
const callsAtOnce = 256

// Commit is for the worker plugin: it makes a job of each call that a job on a queue has queued.
func (s *Starter) Commit(ctx context.Context, from *job.Job, queue string, calls []job.QueuedCall) error {
	items, err := s.callItems(from, queue, calls)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(items, callsAtOnce) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, err := s.submit(ctx, chunk, false); err != nil {
			return forStep(err)
		}
	}
	return nil
}

// callItems checks every call before any is stored, so that a commit that can't succeed sends none.
func (s *Starter) callItems(from *job.Job, callersQueue string, calls []job.QueuedCall) ([]*item, error) {
	cfg, items := s.Config(), make([]*item, len(calls))
	for i, queued := range calls {
		call, name := queued.Call, cmp.Or(queued.Queue, callersQueue)
		queue := cfg.Queues[name]
		if queue == nil {
			return nil, fmt.Errorf("the config has no queue %q any more; put it back and requeue, or restart the job", name)
		}
		plan := cfg.SendPlan(call.Connector, queued.Drop)
		spec := s.spec(queue, queued.Lane != "", plan)
		spec.Connector, call.Key = call.Connector, ""
		items[i] = &item{spec: spec, scope: job.OutboxScope, alone: true, job: &job.Job{
			Key: queued.Call.Key, Parent: from.ID, Depth: from.Depth + 1, Lane: queued.Lane, Event: job.Event{Time: job.Now()},
			Input: job.Marshal(call), State: interp.Start(plan),
		}}
		if err := items[i].fits(); err != nil {
			return nil, fmt.Errorf("the call to %s is too large to queue: %w", call.Connector, err)
		}
	}
	return items, nil
}

// restartCall sends a queued call anew, and with today's outbox settings.
func (s *Starter) restartCall(run *job.Run, j *job.Job, c *job.Control, given JSON) (err error) {
	cfg := s.Config()
	connector := cfg.Connectors[run.Spec.Connector]
	if connector == nil {
		return Refuse(Conflict, "The config has no connector %q any more.", run.Spec.Connector)
	}
	plan := cfg.SendPlan(connector.Name, connector.Outbox.Drop())
	c.Plan, c.Next, c.Input, c.Edited = plan.Stored, interp.FirstLabel(plan), j.Input, given != nil
	if given != nil {
		if c.Input, err = withNewBody(j.Input, given); err != nil {
			return err
		}
	}
	return (&item{spec: &job.Spec{Plan: c.Plan, Limit: run.Spec.Limit}, job: &job.Job{Input: c.Input}}).fits()
}

// withNewBody takes a person's edit of a call. Only the body may change: the rest would let whoever
// operates the hub use a connector's credentials for any path, statement or argument.
func withNewBody(stored value.Doc, given JSON) (value.Doc, error) {
	parsed, _ := value.ParseJSON(given) // what isn't an object has no body
	edit, _ := parsed.(*value.Object)
	if _, hasBody := edit.Lookup("body"); !hasBody {
		return nil, Refuse(Unfit, `A queued call's new input must be an object with its new body, as in {"body": ...}.`)
	}
	call := stored.Value().(*value.Object)
	for name, v := range edit.All() {
		if name != "body" && !value.Equal(v, call.Get(name)) {
			return nil, Refuse(Unfit, "Only the body of a queued call can be changed, not its %q.", name)
		}
	}
	call.Set("body", edit.Get("body"))
	return value.Store(call), nil
}
