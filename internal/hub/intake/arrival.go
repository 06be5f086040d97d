package intake

import (
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// OnMessage returns the agents that take a message. With hint, its refusal names similar ones.
func OnMessage(cfg *config.Config, name string, hint bool) ([]*config.Agent, error) {
	agents := cfg.OnMessage(name)
	switch {
	case len(agents) > 0:
		return agents, nil
	case hint:
		return nil, refusal.New(refusal.NotFound, "No agent takes the message %q.%s", name, suggest.Hint(name, cfg.Messages()))
	}
	return nil, refusal.New(refusal.NotFound, "No agent takes the message %q.", name)
}

// NewArrival reads an event that arrives now.
func NewArrival(contentType string, data []byte) (*interp.Arrival, error) {
	if len(data) > job.MaxEventBytes {
		return nil, refusal.New(refusal.TooLarge, "An event may have %d MiB.", job.MaxEventBytes>>20)
	}
	body, err := wire.Read(contentType, data)
	if err != nil {
		return nil, refusal.New(refusal.Unreadable, "The event can't be read: %v.", err)
	}
	arrival := &interp.Arrival{Event: job.Event{Time: job.Now(), Raw: job.NewRaw(data)}, Body: body}
	if contentType != "" {
		arrival.Event.Headers = map[string]string{"content-type": contentType}
	}
	return arrival, nil
}

// RawArrival is an event that arrives now, and whose body its format has yet to set.
func RawArrival(contentType string, data []byte) *interp.Arrival {
	return &interp.Arrival{Event: job.Event{Time: job.Now(), Raw: job.NewRaw(data), Headers: job.Fields("content-type", contentType)}}
}
