package consume

import (
	"context"
	"sync"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/trigger"
)

// source is all that a consumer's link depends on. The rest of the config is read for each message.
type source struct {
	agent, connector, address string
	// ordered is set if the order of its messages may count.
	ordered bool
}

func sourceOf(cfg *config.Config, a *config.Agent) (source, bool) {
	if a == nil || settingsOf(a) == nil || !a.IsEnabled() {
		return source{}, false
	}
	// Any eventmsg may name a sync queue.
	ordered := settingsOf(a).handsOn() || keepsOrder(a, cfg.Queues[a.Queue])
	return source{a.Name, cfg.Connectors[settingsOf(a).Connector].Fingerprint(), settingsOf(a).Address, ordered}, true
}

// keepsOrder reports whether an agent's jobs run in order on a queue, which may be nil.
func keepsOrder(a *config.Agent, queue *config.Queue) bool {
	return a.OrderBy != nil || queue != nil && queue.Sync()
}

type driver struct{ trigger.Env }

// Sync has nothing to do: all that a consumer keeps is its connection.
func (driver) Sync(context.Context) error { return nil }

// Run consumes for the agents of the config in force until ctx ends, and returns once the messages in hand are settled.
func (d driver) Run(ctx context.Context) {
	if !d.Receives {
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	stops := map[source]func(){}
	for ctx.Err() == nil {
		reloaded := d.Config.Changed()
		cfg := d.Config.Get()
		for from, stop := range stops {
			if now, _ := sourceOf(cfg, cfg.Agents[from.agent]); now != from {
				stop()
				delete(stops, from)
			}
		}
		for _, a := range cfg.Agents {
			if from, ok := sourceOf(cfg, a); ok && stops[from] == nil {
				c := &consumer{source: from, env: d.Env, logger: d.Logger.With("agent", a.Name), config: cfg}
				ctx, cancel := context.WithCancel(ctx)
				ended := make(chan struct{})
				// Waiting keeps a successor from overtaking the messages in hand.
				stops[from] = func() { cancel(); <-ended }
				running.Go(func() { defer close(ended); c.run(ctx) })
			}
		}
		select {
		case <-reloaded:
		case <-ctx.Done():
		}
	}
}
