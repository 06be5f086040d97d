package activities

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/interp"
)

// integrationStarter is what an integration needs of the starter.
type integrationStarter interface{} // TODO

func (e effects) Integrate(context.Context, *interp.Transfer) error { return errors.New("TODO") }
