// Package upkeep keeps what a hub has in Temporal in order: its search attributes, its queues and its mailboxes.
// Only a process that serves does this. A client changes nothing.
package upkeep

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/hub/store"
)

// Upkeep looks after one hub.
type Upkeep struct {
	config *config.Live
	store  *store.Store
	logger *slog.Logger

	// tending guards rules, the fingerprint that this process has seen to for each queue.
	tending sync.Mutex
	rules   map[string]string
}

// New makes an Upkeep.
func New(live *config.Live, s *store.Store, logger *slog.Logger) *Upkeep {
	return &Upkeep{config: live, store: s, logger: logger, rules: map[string]string{}}
}

// Run revives queues and mailboxes until ctx ends.
func (u *Upkeep) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { Repeat(ctx, u.logger, "queues", tendEvery, u.Sync) })
	running.Go(func() { u.keepMailboxes(ctx) })
	running.Wait()
}

// Repeat tends something at intervals until ctx ends. Of a run of failures it logs the first.
func Repeat(ctx context.Context, logger *slog.Logger, what string, every time.Duration, tend func(context.Context) error) {
	ticks := time.NewTicker(every)
	defer ticks.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		err := tend(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("can't look after the "+what, "error", err)
		}
		failing = err != nil
	}
}
