package interp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// MaxKeyBytes is the longest key against duplicates.
const MaxKeyBytes = 1024

// Arrival is an event as the reader of its format left it.
type Arrival struct {
	Event job.Event
	// Body is event.body.
	Body wire.Body
	// Input is what the sender gave as input, if that isn't the body.
	Input *wire.Body
	// Parameters are set for XML that only an agent's declared inputs can give its true shape.
	Parameters *wire.Parameters
	// Key is the key against duplicates that came with the event.
	Key string
}

// SetBody makes the event's body a part of its bytes, such as the payload of an envelope.
func (a *Arrival) SetBody(body wire.Body) { a.Body, a.Event.Body = body, value.Store(body.Value) }

// SetParameters is SetBody for the parameters of an eventmsg or a SOAP request.
func (a *Arrival) SetParameters(p *wire.Parameters) error {
	fields, err := p.Read(nil)
	a.Parameters = p
	a.SetBody(wire.Body{Value: fields, Textual: true})
	return err
}

// inputFor returns what the sender gave an agent as input, or nil if that is the body.
func (a *Arrival) inputFor(agent *config.Agent) (*wire.Body, error) {
	if a.Parameters == nil || len(agent.Plan.Inputs) == 0 {
		return a.Input, nil
	}
	fields, err := a.Parameters.Read(agent.Plan.Inputs)
	return &wire.Body{Value: fields, Textual: true}, err
}

// Admit makes the job that an agent would run for an event, still without an id. It returns nil
// if the agent's `if` says no, and an error if the event doesn't fit the agent.
func Admit(a *config.Agent, arrival *Arrival) (*job.Job, error) {
	own, err := arrival.inputFor(a)
	if err != nil {
		return nil, err
	}
	given := *cmp.Or(own, &arrival.Body)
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
	j := &job.Job{Event: arrival.Event, State: Start(a.Plan)}
	if own != nil {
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
	if len(j.Key) > MaxKeyBytes {
		return fmt.Errorf("the key against duplicates has %d bytes, and may have %d", len(j.Key), MaxKeyBytes)
	}
	order, err := a.OrderBy.Group(scope)
	j.Lane = job.Lane(order)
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
	if given.Textual {
		input = a.Plan.Inputs.Inside(input)
	}
	with, err := a.With.Object(agentScope(input, event, ""))
	if err != nil {
		return nil, err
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
	if j.Given != nil {
		return makeInput(a, wire.Body{Value: j.Given.Value(), Textual: true}, event)
	}
	given, err := wire.Read(j.Event.ContentType(), j.Event.Raw.Data())
	if err != nil && j.Event.Body == nil {
		return nil, err // a broker's message is stored even if it can't be read
	}
	given.Value = event.bodyValue()
	return makeInput(a, given, event)
}

// EditedBytes returns the bytes that a job's event must have for a person's new input to take effect, or nil
// if its steps read only the input. It fails if the input isn't simply the body, in a format that can hold the edit.
func EditedBytes(plan *config.Plan, j *job.Job, input value.Doc) (*job.Raw, error) {
	if !plan.ReadsBody() {
		return nil, nil
	}
	data, _ := wire.Write(input)
	reread, err := wire.Read(j.Event.ContentType(), data)
	body := (&eventView{event: &j.Event}).bodyValue()
	if err != nil || j.Event.Body != nil || !value.Equal(Input(j), orEmpty(body)) || !value.Equal(reread.Value, input.Value()) {
		return nil, errors.New("its steps read event.body or event.raw, which this input can't replace, so the old data would be sent. Remove the job, and send a corrected event")
	}
	return new(job.NewRaw(data)), nil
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
