package activities

import (
	"errors"

	"github.com/undercover/undercover/internal/config"
)

func newAMQPDriver(*config.Connector, *config.Secrets) (driver, error) {
	return nil, errors.New("TODO")
}
