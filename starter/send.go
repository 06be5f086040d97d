package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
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
func (s *Starter) Send(ctx context.Context, event Event) ([]Receipt, error) {
	data, err := json.Marshal(event.Body)
	if err != nil {
		return nil, err
	}
	sub, err := s.message(event.Message, data, wire.JSONType, event.Key)
	if err != nil {
		return nil, err
	}
	return s.Submit(ctx, sub)
}

// Emit is for the worker plugin: it submits the message of an `emit` step.
func (s *Starter) Emit(ctx context.Context, emission interp.Emission) (any, error) {
	if emission.From.Depth >= maxDepth {
		return nil, fmt.Errorf("%d jobs have led to one another by emit, which looks like a loop without end", maxDepth)
	}
	sub, err := s.emitted(emission)
	var receipts []Receipt
	if err == nil {
		sub.Parent = emission.From
		receipts, err = s.Submit(ctx, sub)
	}
	if err != nil {
		return nil, forStep(err)
	}
	return value.Doc(job.Marshal(receipts)).Value(), nil
}

// forStep marks the errors that a step should try again after.
func forStep(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Reason != Overloaded && refusal.Reason != Unavailable {
		return err
	}
	return &interp.Transient{Failure: job.Failure{Message: err.Error(), Cause: job.Unreachable}, Backoff: config.Retry{}.Backoff()}
}

func (s *Starter) message(name string, data []byte, contentType, key string) (Submission, error) {
	cfg := s.Config()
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

// OnMessage returns the agents that take a message. With hint, its refusal names similar ones.
func OnMessage(cfg *Config, name string, hint bool) ([]*config.Agent, error) {
	agents := cfg.OnMessage(name)
	switch {
	case len(agents) > 0:
		return agents, nil
	case hint:
		return nil, Refuse(NotFound, "No agent takes the message %q.%s", name, suggest.Hint(name, cfg.Messages()))
	}
	return nil, Refuse(NotFound, "No agent takes the message %q.", name)
}

// NewArrival reads an event that arrives now.
func NewArrival(contentType string, data []byte) (*interp.Arrival, error) {
	if len(data) > job.MaxEventBytes {
		return nil, Refuse(TooLarge, "An event may have %d MiB.", job.MaxEventBytes>>20)
	}
	body, err := wire.Read(contentType, data)
	if err != nil {
		return nil, Refuse(Unreadable, "The event can't be read: %v.", err)
	}
	arrival := &interp.Arrival{Event: job.Event{Time: job.Now(), Raw: job.NewRaw(data)}, Body: body}
	if contentType != "" {
		arrival.Event.Headers = map[string]string{"content-type": contentType}
	}
	return arrival, nil
}

// Wait fills in receipts until each job is done, broken or removed. If ctx ends first, it returns
// ctx's error, and the receipts say how far the jobs had got.
func (s *Starter) Wait(ctx context.Context, receipts []Receipt) error {
	return s.await(ctx, receipts, func(state *job.State) bool { return state.Status.Stopped() })
}

// WaitForReply is Wait, but a job that has answered its sender has gone far enough.
func (s *Starter) WaitForReply(ctx context.Context, receipts []Receipt) error {
	return s.await(ctx, receipts, func(state *job.State) bool { return state.Reply != nil || state.Status.Stopped() })
}

func (s *Starter) await(ctx context.Context, receipts []Receipt, enough func(*job.State) bool) error {
	one := func(r *Receipt) error {
		state, err := s.parts.Store.Await(ctx, r.ID, enough)
		if state.Status != "" {
			r.Status, r.Output, r.Error, r.Reply = state.Status, state.Output, state.Failure(), state.Reply
		}
		return err
	}
	if len(receipts) == 1 {
		return one(&receipts[0])
	}
	var waits errgroup.Group
	waits.SetLimit(2 * job.SharedJobs)
	for i := range receipts {
		waits.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return one(&receipts[i])
		})
	}
	return waits.Wait()
}
