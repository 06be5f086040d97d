package hub

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/hub/upkeep"
	"github.com/undercover/undercover/internal/trigger"
)

// catchUpRetry is the pause between tries to bring Temporal in step with a new config.
const catchUpRetry = 2 * time.Second

// Duties says what a process does beside looking after queues, mailboxes and schedules.
type Duties struct {
	// Receives makes it fetch events, as from brokers.
	Receives bool
	// Room returns an error while events can't be stored. It may be nil.
	Room func() error
}

// serving is the background work of a process that serves.
type serving struct {
	drivers []trigger.Driver
	// behind is set while Temporal may not match the config.
	behind  bool
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Serve registers the search attributes, brings Temporal in step with the config, and keeps it so until
// Close. It reports false, and does nothing, if the hub is served already.
func (h *Hub) Serve(ctx context.Context, duties Duties) (began bool, err error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.serving != nil {
		return false, nil
	}
	keeper := upkeep.New(h.Live, h.Store, h.Logger)
	s := &serving{drivers: append(trigger.Drivers(h.env(duties)), keeper)}
	if err := keeper.EnsureAttributes(ctx); err != nil {
		return false, err
	}
	if err := h.catchUp(ctx, s); err != nil {
		return false, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, driver := range s.drivers {
		s.running.Go(func() { driver.Run(ctx) })
	}
	s.running.Go(func() { h.followReloads(ctx, s) })
	h.serving = s
	return true, nil
}

// Close ends what Serve has begun, if anything. It doesn't close the client.
func (h *Hub) Close() {
	h.changing.Lock()
	s := h.serving
	h.serving = nil
	h.changing.Unlock()
	if s != nil {
		s.stop()
		s.running.Wait()
	}
}

// catchUp brings Temporal in step with the config. It needs h.changing.
func (h *Hub) catchUp(ctx context.Context, s *serving) error {
	_, err := h.Store.Client.CheckHealth(ctx, nil) // else each queue would wait out its own time-out
	if err == nil {
		for _, driver := range s.drivers {
			err = errors.Join(err, driver.Sync(ctx))
		}
	}
	s.behind = err != nil
	return err
}

// followReloads finishes what a reload couldn't, and then logs the jobs that it left without a part.
func (h *Hub) followReloads(ctx context.Context, s *serving) {
	for {
		changed := h.Live.Changed()
		var retry <-chan time.Time
		if h.settle(ctx, s) != nil {
			retry = time.After(catchUpRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		}
	}
}

func (h *Hub) settle(ctx context.Context, s *serving) (err error) {
	h.changing.Lock()
	if s.behind {
		err = h.catchUp(ctx, s)
	}
	h.changing.Unlock()
	if err != nil {
		return err
	}
	orphans, err := h.Orphans(ctx)
	for _, orphan := range orphans {
		h.Logger.Warn(orphan.Message, "jobs", orphan.Jobs, "job", orphan.Job)
	}
	return err
}
