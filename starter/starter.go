// Package starter gets events into Temporal: it picks their agents and keys, starts their jobs and
// gets them a place in their queues. It is also the Go client of a hub, which sends events and
// operates on jobs, agents and queues.
//
// A Starter holds nothing that matters. Any number of them, in any processes, may serve one hub.
package starter

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/load"
	"github.com/undercover/undercover/internal/hub/store"
)

// Config is a hub's checked configuration.
type Config = config.Config

// LoadConfig reads a config from a YAML file, or a folder of them. Its error lists every fault.
func LoadConfig(path string) (*Config, error) { return config.Load(path) }

// Options are optional settings for New.
type Options struct {
	// Namespace must be the client's. The default is "default".
	Namespace string
	// TaskQueue is the one that the hub's workers poll. The default is "undercover".
	TaskQueue string
	// DataConverter must be the client's, if that has a codec.
	DataConverter converter.DataConverter
	// NoSchedules leaves Temporal's schedules as they are.
	NoSchedules bool
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Starter is a client of one hub. It is safe for concurrent use.
type Starter struct {
	parts   Parts
	options Options
	// ordinary tells ordinary traffic, in which each job gets a workflow of its own, from heavy.
	ordinary  *rate.Limiter
	batches   batches
	gates     gates
	schedules schedules
	reloads   reloads
	unheard   unheard

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Parts are what a Starter shares with the worker plugin and the API.
type Parts struct {
	Config *config.Live
	Store  *store.Store
	Load   *load.Gauge
	Logger *slog.Logger
	// Reloaded returns a channel that is closed when the next config comes into force. Get it before
	// reading the config, so that no change is missed.
	Reloaded func() <-chan struct{}
}

// New makes a Starter. It registers the hub's search attributes if they are missing, and brings
// queues and schedules in step with the config. Call Close when done.
func New(ctx context.Context, c client.Client, cfg *Config, options Options) (*Starter, error) {
	s := &Starter{options: options, ordinary: rate.NewLimiter(ordinaryRate, ordinaryBurst)}
	s.reloads.succeed()
	s.batches.alone = semaphore.NewWeighted(startsAtOnce)
	s.parts = Parts{
		Config: config.NewLive(cfg), Load: &load.Gauge{}, Logger: cmp.Or(options.Logger, slog.Default()), Reloaded: s.reloads.next,
	}
	s.parts.Store = &store.Store{
		Client: c, Namespace: cmp.Or(options.Namespace, client.DefaultNamespace),
		Hub:       cmp.Or(job.Hub(options.TaskQueue), job.DefaultHub),
		Converter: cmp.Or(options.DataConverter, converter.GetDefaultDataConverter()),
		Rules:     s.rules,
	}
	if err := s.parts.Store.MeasureLimit(ctx); err != nil {
		return nil, err
	}
	if err := s.ensureAttributes(ctx); err != nil {
		return nil, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.background.Go(func() { s.keepQueues(ctx) })
	s.background.Go(func() { s.keepSchedules(ctx) })
	s.background.Go(func() { s.keepMailboxes(ctx) })
	s.background.Go(func() { s.followReloads(ctx) })
	return s, nil
}

// Close stops the Starter's background work. It doesn't close the client.
func (s *Starter) Close() {
	s.stop()
	s.background.Wait()
}

// Config returns the config in force.
func (s *Starter) Config() *Config { return s.parts.Config.Get() }

// TaskQueue is the one that a worker with the hub's plugin must poll.
func (s *Starter) TaskQueue() string { return string(s.parts.Store.Hub) }

// Parts is for the worker plugin and the API. It isn't a stable interface.
func (s *Starter) Parts() Parts { return s.parts }

// Ping returns an error if Temporal can't be reached.
func (s *Starter) Ping(ctx context.Context) error {
	_, err := s.parts.Store.Client.CheckHealth(ctx, nil)
	return err
}

func (s *Starter) rules(queue string) job.Rules {
	if q := s.Config().Queues[queue]; q != nil {
		return q.Rules(time.Now())
	}
	return job.Rules{Concurrency: 1} // the safe side, for a queue that has left the config
}
