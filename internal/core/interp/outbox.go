package interp

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// commitLabel names the commit at a job's end, which is no step of its plan.
const commitLabel = "commit"

// queue keeps a call in the job's outbox, for the next commit.
func (m *Machine) queue(step *config.Step, call job.Call) error {
	queued := job.QueuedCall{Call: call, Lane: m.job.Lane, Drop: step.Outbox.Drop()}
	if err := route(&queued, step.Outbox); err != nil {
		return fmt.Errorf("the outbox of %s: %w", call.Connector, err)
	}
	if err := m.budget.spend(job.Marshal(queued)); err != nil {
		return err
	}
	// It joins the outbox first, so that the room for the result is measured with it.
	m.state.Outbox = append(m.state.Outbox, queued)
	err := m.finish(job.StepDone, value.NewObject("job", queued.JobID()), "queued as "+queued.JobID())
	if err != nil {
		m.state.Outbox = m.state.Outbox[:len(m.state.Outbox)-1]
	}
	return err
}

// route gives a call the queue and order of the first rule that fits it, if one does.
func route(queued *job.QueuedCall, outbox *config.Outbox) error {
	request := lazily(func() any { return requestValue(queued.Call) })
	scope := func(string) any { return request() }
	for _, rule := range outbox.Queues {
		if fits, err := rule.If.Holds(scope); err != nil {
			return err
		} else if !fits {
			continue
		}
		order, err := rule.OrderBy.Group(scope)
		queued.Queue, queued.Lane = rule.Queue, job.Lane(order)
		return err
	}
	return nil
}

// requestValue is a call as an outbox's rules see it.
func requestValue(call job.Call) *value.Object {
	args, _ := value.From(call.Args) // a list of texts is always a value
	request := value.NewObject("method", cmp.Or(call.Method, "POST"), "path", call.Path, "headers", TextObject(call.Headers),
		"body", call.Body.Value(), "operation", "", "args", args)
	for _, part := range call.Parts {
		if fields, _ := part.Value().(*value.Object); fields.Get("operation") != nil {
			request.Set("operation", fields.Get("operation"))
		}
	}
	return request
}

func (m *Machine) commit(ctx context.Context, _ *config.Step) error {
	count := len(m.state.Outbox)
	if err := m.release(ctx); err != nil {
		return err
	}
	return m.finish(job.StepDone, value.NewObject("calls", count), "calls: "+strconv.Itoa(count))
}

func (m *Machine) commitAtEnd(ctx context.Context) error {
	if len(m.state.Outbox) == 0 {
		return nil
	}
	if err := m.beginEffect(commitLabel); err != nil {
		return err
	}
	m.began = true
	if err := m.release(ctx); err != nil {
		return err
	}
	m.strand.Tries, m.strand.Error = job.Tries{}, nil
	return nil
}

// release empties the outbox into jobs.
func (m *Machine) release(ctx context.Context) error {
	if len(m.state.Outbox) == 0 {
		return nil
	}
	if err := m.effects.Commit(ctx, m.job, m.state.Outbox); err != nil {
		return err
	}
	m.state.Outbox = nil
	for i := range m.strand.Cursor {
		m.strand.Cursor[i].Queued = 0
	}
	return nil
}

// send is the one step of a queued call's job. Its input is the call, and its output the response.
func (m *Machine) send(ctx context.Context, step *config.Step) error {
	var call job.Call
	if err := job.Unmarshal(m.job.Input, &call); err != nil {
		return err
	}
	call.Key = m.key()
	result, err := m.effects.Call(ctx, call)
	if err == nil {
		err = m.finish(job.StepDone, nil, statusOf(result))
	}
	if err != nil {
		return err
	}
	if step.Drop.Done {
		m.end(job.Removed)
		return nil
	}
	// The call was delivered, which a response that is too large to keep doesn't change.
	if response := value.Store(result); m.budget.replace(response) == nil {
		m.state.Output = response
	}
	m.end(job.Done)
	return nil
}

// drop removes a queued call that has failed for good, if its outbox keeps no broken ones.
func (m *Machine) drop(failure job.Failure) bool {
	step := m.current()
	if step == nil || !step.Drop.Broken {
		return false
	}
	m.effects.Log(m.job, "a queued call is dropped, as keep_broken is false: "+failure.Message)
	m.record(step, job.StepFailed, failure.Message)
	m.end(job.Removed)
	m.state.Strands = job.BrokenState(&failure, 0).Strands
	return true
}
