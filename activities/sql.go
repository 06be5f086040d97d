package activities

import (
	"errors"

	"github.com/undercover/undercover/internal/config"
)

func newSQLDriver(*config.Connector, *config.Secrets) (driver, error) { return nil, errors.New("TODO") }
