package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	sdkworker "go.temporal.io/sdk/worker"
)

// Listing follows changes by a moment, so the looks for jobs that no worker polls for begin often.
const (
	firstLook  = time.Second
	rarestLook = 30 * time.Second
)

// syncWorkers runs a worker for each queue that is sync, or that has jobs from when it was. Those
// jobs stay on the queue's own task queue, so a worker that has started runs until the process stops.
type syncWorkers struct {
	*Plugin
	running map[string]sdkworker.Worker
}

// serveSyncQueues keeps the workers in step with the config until stop is called.
func (p *Plugin) serveSyncQueues(ctx context.Context) (stop func()) {
	workers := &syncWorkers{Plugin: p, running: map[string]sdkworker.Worker{}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { workers.keep(ctx) })
	return func() {
		cancel()
		keeping.Wait()
	}
}

func (s *syncWorkers) keep(ctx context.Context) {
	defer s.stopAll()
	for pause, failing := firstLook, false; ; {
		reloaded := s.hub.Live.Changed()
		err := s.startMissing(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.hub.Logger.Warn("can't start the workers of all sync queues yet", "error", err)
		}
		failing = err != nil
		if failing {
			pause = firstLook
		}
		select {
		case <-ctx.Done():
			return
		case <-reloaded:
		case <-time.After(pause):
			pause = min(2*pause, rarestLook)
		}
	}
}

func (s *syncWorkers) startMissing(ctx context.Context) (err error) {
	for _, q := range s.hub.Config().Queues {
		if q.Sync() {
			err = errors.Join(err, s.start(q.Name))
		}
	}
	former, lookErr := s.hub.SyncQueuesInUse(ctx, slices.Collect(maps.Keys(s.running)))
	for _, name := range former {
		err = errors.Join(err, s.start(name))
	}
	return errors.Join(err, lookErr)
}

func (s *syncWorkers) start(queue string) error {
	if s.running[queue] != nil {
		return nil
	}
	store := s.activities.Store
	w := sdkworker.New(store.Client, store.Hub.SyncTaskQueue(queue), s.options)
	s.register(w)
	if err := w.Start(); err != nil {
		return fmt.Errorf("starting the worker of the queue %q: %w", queue, err)
	}
	s.running[queue] = w
	return nil
}

func (s *syncWorkers) stopAll() {
	var stopping sync.WaitGroup
	for _, w := range s.running {
		stopping.Go(w.Stop)
	}
	stopping.Wait()
}
