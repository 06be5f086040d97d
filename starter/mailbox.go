package starter

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/interp"
)

// announce tells mailboxes of the messages that have just been stored, so that no wait times out
// on one whose job hasn't got to run yet. The jobs post their messages even if this fails.
func (s *Starter) announce(ctx context.Context, cfg *Config, receipts []Receipt) {
	var signals errgroup.Group
	signals.SetLimit(startsAtOnce)
	for _, r := range receipts {
		a := cfg.Agents[r.Agent]
		if a == nil || a.Correlate == nil || r.Status.Stopped() {
			continue
		}
		signals.Go(func() error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
			defer cancel()
			at, err := interp.Destination(a, r.Accepted)
			if err != nil {
				return err
			}
			return s.parts.Store.Expect(ctx, at, r.Accepted)
		})
	}
	if err := signals.Wait(); err != nil {
		s.parts.Logger.Warn("a wait may time out before a message that was just accepted reaches it", "error", err)
	}
}
