package intake

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// maxDepth is how many jobs may lead to one another by emit.
const maxDepth = 100

// Event is a message from a Go program.
type Event struct {
	Message string
	// Body is encoded with encoding/json.
	Body any
	// Key is the key against duplicates, if any.
	Key string
}

// Send hands a message to the agents that take it, and returns once their jobs are stored. The
// program holds the Temporal client, so roles aren't checked.
func (in *Intake) Send(ctx context.Context, event Event) ([]Receipt, error) {
	data, err := json.Marshal(event.Body)
	if err != nil {
		return nil, err
	}
	sub, err := in.message(event.Message, data, wire.JSONType, event.Key)
	if err != nil {
		return nil, err
	}
	return in.Submit(ctx, sub)
}

// Emit submits the message of an `emit` step.
func (in *Intake) Emit(ctx context.Context, emission interp.Emission) (any, error) {
	if emission.From.Depth >= maxDepth {
		return nil, fmt.Errorf("%d jobs have led to one another by emit, which looks like a loop without end", maxDepth)
	}
	sub, err := in.emitted(emission)
	var receipts []Receipt
	if err == nil {
		sub.Parent = emission.From
		receipts, err = in.Submit(ctx, sub)
	}
	if err != nil {
		return nil, forStep(err)
	}
	return value.Doc(job.Marshal(receipts)).Value(), nil
}

// forStep marks the errors that a step should try again after.
func forStep(err error) error {
	if refusal.Final(err) {
		return err
	}
	return &interp.Transient{Failure: job.Failure{Message: err.Error(), Cause: job.Unreachable}, Backoff: config.Retry{}.Backoff()}
}

func (in *Intake) message(name string, data []byte, contentType, key string) (Submission, error) {
	cfg := in.config.Get()
	agents, err := OnMessage(cfg, name, true)
	if err != nil {
		return Submission{}, err
	}
	arrival, err := NewArrival(contentType, data)
	if err != nil {
		return Submission{}, err
	}
	arrival.Key = key
	return Submission{Config: cfg, Agents: agents, Arrivals: []*interp.Arrival{arrival}, Trusted: true}, nil
}

// RunNow hands an event to one agent, whatever its trigger.
func (in *Intake) RunNow(ctx context.Context, agent string, arrival *interp.Arrival) ([]Receipt, error) {
	cfg := in.config.Get()
	a := cfg.Agents[agent]
	if a == nil {
		return nil, refusal.New(refusal.NotFound, "There is no agent %q.%s", agent, suggest.Hint(agent, config.Names(cfg.Agents)))
	}
	return in.Submit(ctx, Submission{Config: cfg, Agents: []*config.Agent{a}, Arrivals: []*interp.Arrival{arrival}, Trusted: true})
}
