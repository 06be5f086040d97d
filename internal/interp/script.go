package interp

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/config"
)

func (m *Machine) script(context.Context, *config.Step) error { return errors.New("TODO") }
