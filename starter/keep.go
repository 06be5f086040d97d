package starter

import (
	"context"
	"time"
)

// keep tends something at intervals until ctx ends. Of a run of failures it logs the first.
func (s *Starter) keep(ctx context.Context, what string, every time.Duration, tend func(context.Context) error) {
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
			s.parts.Logger.Warn("can't look after the "+what, "error", err)
		}
		failing = err != nil
	}
}
