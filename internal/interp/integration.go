package interp

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/config"
)

// IntegrationEffects is what an `integrate` step needs.
type IntegrationEffects interface{}

func (m *Machine) integrate(context.Context, *config.Step) error { return errors.New("TODO") }
