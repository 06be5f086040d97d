package intake

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/hub/store"
)

// announce tells mailboxes of the messages that have just been stored, so that no wait times out
// on one whose job hasn't got to run yet. The jobs post their messages even if this fails.
func (in *Intake) announce(ctx context.Context, cfg *config.Config, receipts []Receipt) {
	var signals errgroup.Group
	signals.SetLimit(startsAtOnce)
	for _, r := range receipts {
		a := cfg.Agents[r.Agent]
		if a == nil || a.Correlate == nil || r.Status.Stopped() {
			continue
		}
		signals.Go(func() error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.RequestTimeout)
			defer cancel()
			at, err := interp.Destination(a, r.accepted)
			if err != nil {
				return err
			}
			return in.store.Expect(ctx, at, r.accepted)
		})
	}
	if err := signals.Wait(); err != nil {
		in.logger.Warn("a wait may time out before a message that was just accepted reaches it", "error", err)
	}
}
