// Package starter is the Go client of a hub: it sends events, and operates on jobs, agents and queues.
//
// Making a Starter changes nothing in Temporal. The hub's queues, schedules and brokers are looked after
// by `undercover serve`, or by a worker that has the plugin of package worker.
package starter

import (
	"context"

	"go.temporal.io/sdk/client"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/hub"
)

// Config is a hub's checked configuration.
type Config struct{ checked *config.Config }

// LoadConfig reads a config from a YAML file, or a folder of them. Its error lists every fault.
func LoadConfig(path string) (*Config, error) {
	checked, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	return &Config{checked}, nil
}

// Starter is a client of one hub. It is safe for concurrent use, and holds nothing that matters.
type Starter hub.Handle

// New makes a Starter. Call Close when done.
func New(ctx context.Context, c client.Client, cfg *Config, options Options) (*Starter, error) {
	h, err := hub.New(ctx, c, cfg.checked, options)
	if err != nil {
		return nil, err
	}
	return (*Starter)(h.Handle()), nil
}

func (s *Starter) core() *hub.Hub { return (*hub.Handle)(s).Hub() }

// Close stops any background work. It doesn't close the client.
func (s *Starter) Close() { s.core().Close() }

// TaskQueue is the one that a worker with the hub's plugin must poll.
func (s *Starter) TaskQueue() string { return s.core().TaskQueue() }

// Reload puts the config that load returns in force. If load fails, the old one stays. Jobs keep the
// steps that they were accepted with.
func (s *Starter) Reload(ctx context.Context, load func() (*Config, error)) error {
	return s.core().Reload(ctx, func() (*config.Config, error) {
		cfg, err := load()
		if err != nil {
			return nil, err
		}
		return cfg.checked, nil
	})
}
