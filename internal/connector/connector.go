// Package connector lists the kinds of connector, and keeps the connections to them. Each kind is a package
// below this one, which registers its settings, the keys of its calls, their checks, its driver and its mock.
package connector

import (
	"context"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// MaxResponseBytes is the most that a driver reads of an answer.
const MaxResponseBytes = 10 << 20

// Kind is a kind of connector.
type Kind struct {
	config.ConnectorKind
	// Open makes a driver. It shouldn't connect yet.
	Open func(connector *config.Connector, secrets *config.Secrets) (Driver, error)
	// Mock gives a step of a test case what it would get if the connector answered as the mock says.
	Mock func(connector *config.Connector, secrets *config.Secrets, call job.Call, mock *config.Mock) (any, error)
	// Describe adds what a test case can expect of a call, beside its body.
	Describe func(call job.Call, description *value.Object)
}

// Driver makes calls to one connector, any number at once.
//
// An error that is an *interp.Transient is retried. A *job.Failure with a cause is the other side's
// answer, which on_error can catch. Any other says that the call couldn't be made, and breaks the job.
type Driver interface {
	Call(ctx context.Context, call job.Call) (any, error)
	Close()
}

var kinds = map[string]Kind{}

// Register adds a kind. Call it from an init function.
func Register(kind Kind) {
	kinds[kind.Name] = kind
	config.RegisterConnector(kind.ConnectorKind)
}

// Mock answers a test case's call. Each kind's own rules tell success from a failure that is retried, and from one that isn't.
func Mock(cfg *config.Config, call job.Call, mock *config.Mock) (any, error) {
	if _, _, err := WriteBody(call); err != nil {
		return nil, err
	}
	if mock.Timeout {
		return nil, Transient(job.TimedOut, fmt.Errorf("%s didn't answer", call.Connector))
	}
	connector := cfg.Connectors[call.Connector]
	return kinds[connector.Kind].Mock(connector, cfg.Secrets, call, mock)
}

// Describe adds what a test case can expect of a call, beside its body.
func Describe(cfg *config.Config, call job.Call, description *value.Object) {
	kinds[cfg.Connectors[call.Connector].Kind].Describe(call, description)
}
