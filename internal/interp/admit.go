package interp

import (
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/expression"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/internal/wire"
)

// maxKeyBytes is the longest key against duplicates.
const maxKeyBytes = 1024

// Arrival is an event as the reader of its format left it.
type Arrival struct {
	Event job.Event
	// Body is event.body.
	Body wire.Body
	// Input is what the sender gave as input, if that isn't the body.
	Input *wire.Body
	// Key is the key against duplicates that came with the event.
	Key string
}

// Admit makes the job that an agent would run for an event, still without an id. It returns nil
// if the agent's `if` says no, and an error if the event doesn't fit the agent.
func Admit(a *config.Agent, arrival *Arrival) (*job.Job, error) {
	given := arrival.Body
	if arrival.Input != nil {
		given = *arrival.Input
	}
	event := &eventView{event: &arrival.Event, body: arrival.Body.Value, parsed: true}
	input, unfit := makeInput(a, given, event)
	if unfit != nil {
		// An event that the agent doesn't want needn't fit it.
		if holds, err := a.If.Holds(agentScope(orEmpty(given.Value), event, "")); err == nil && !holds {
			return nil, nil
		}
		return nil, unfit
	}
	scope := agentScope(input, event, "")
	if holds, err := a.If.Holds(scope); err != nil || !holds {
		return nil, err
	}
	j := &job.Job{Event: arrival.Event, State: job.State{Status: job.Running, Next: FirstLabel(a.Plan)}}
	if arrival.Input != nil {
		j.Given = value.Store(given.Value)
	}
	if a.With != nil || len(a.Plan.Inputs) > 0 {
		j.Input = value.Store(input)
	}
	return j, identify(j, a, arrival.Key, scope)
}

// identify sets a job's key and lane.
func identify(j *job.Job, a *config.Agent, given string, scope expression.Scope) (err error) {
	if j.Key, err = a.ID.Identity(scope); err != nil {
		return err
	}
	if j.Key == "" {
		j.Key = given
	}
	if len(j.Key) > maxKeyBytes {
		return fmt.Errorf("the key against duplicates has %d bytes, and may have %d", len(j.Key), maxKeyBytes)
	}
	order, err := a.OrderBy.Identity(scope)
	if order != "" {
		j.Lane = job.Digest(order)[:16]
	}
	if err != nil || a.Correlate == nil {
		return err
	}
	correlation, err := a.Correlate.Identity(scope)
	if err == nil && correlation == "" {
		return errNoCorrelation
	}
	return err
}

func makeInput(a *config.Agent, given wire.Body, event *eventView) (any, error) {
	input := orEmpty(given.Value)
	with, err := a.With.Object(agentScope(input, event, ""))
	if err != nil {
		return nil, err
	}
	if given.Textual {
		input = a.Plan.Inputs.Inside(input)
	}
	if a.With != nil {
		// Beside a body that has no fields, such as text, `with` is the whole input.
		fields, _ := input.(*value.Object)
		fields = fields.Clone()
		for name, v := range with.All() {
			fields.Set(name, v)
		}
		input = fields
	}
	return a.Plan.Inputs.Fit(input, given.Textual)
}

// Refit returns the input that a stored job would have under today's agent.
func Refit(a *config.Agent, j *job.Job) (any, error) {
	event := &eventView{event: &j.Event}
	if j.Edited {
		return a.Plan.Inputs.Fit(j.Input.Value(), false)
	}
	given, _ := wire.Read(j.Event.ContentType(), j.Event.Raw.Data()) // it was read when it was accepted
	given.Value = event.bodyValue()
	if j.Given != nil {
		given = wire.Body{Value: j.Given.Value(), Textual: true}
	}
	return makeInput(a, given, event)
}

func agentScope(input any, event *eventView, id string) expression.Scope {
	return func(name string) any {
		switch name {
		case "input":
			return input
		case "event":
			return event.value()
		}
		return value.NewObject("id", id)
	}
}

// Ack makes the answer that an agent gives in place of the 202.
func Ack(a *config.Agent, j *job.Job) (*job.Reply, error) {
	return makeReply(a.Ack, agentScope(Input(j), &eventView{event: &j.Event}, j.ID), &j.Event)
}
