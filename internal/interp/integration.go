package interp

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/job"
)

// IntegrationEffects is what an `integrate` step needs.
type IntegrationEffects interface {
	// Integrate moves records for a short while, and brings t.State up to date, even if it fails.
	// It is called again, once that state is stored, until it has set t.State.Done.
	Integrate(ctx context.Context, t *Transfer) error
}

// Transfer is one run of an integration.
type Transfer struct {
	Name string
	// IDs limits the run to the records with these keys, unless it is nil.
	IDs   []any
	State *job.IntegrationState
}

func (m *Machine) integrate(context.Context, *config.Step) error { return errors.New("TODO") }
