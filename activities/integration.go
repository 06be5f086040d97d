package activities

import (
	"context"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/transfer"
)

// Integrate runs one slice of an integration, with the connectors as they are now.
func (e effects) Integrate(ctx context.Context, t *interp.Transfer) error {
	return e.transfers.Integrate(ctx, t, transfer.Hub{Config: e.Live.Get(), Connectors: &e.connectors, Call: e.Call, Park: e.Park})
}
