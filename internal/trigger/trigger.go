// Package trigger lists the kinds of trigger. Each is a package below this one, which registers its
// settings and checks, and the endpoints or the driver by which its events come.
package trigger

import (
	"context"
	"log/slog"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/store"
	"github.com/undercover/undercover/internal/web/inbound"
)

// Kind is a kind of trigger.
type Kind struct {
	// Name is the key that gives an agent such a trigger, and Settings makes an empty struct that has the key.
	Name     string
	Settings func() config.Trigger
	// Endpoints are its paths on the inbound listener, if senders bring its events.
	Endpoints []inbound.Endpoint
	// Driver makes what runs in a process that serves, if the hub must fetch or make its events.
	Driver func(Env) Driver
	// Mock, if it is set, makes a test case's event as the trigger would have.
	Mock func(a *config.Agent, arrival *interp.Arrival)
}

// Driver is a trigger's background work, for all of its agents.
type Driver interface {
	// Sync brings what it keeps outside the process in step with the config. An error stops a start.
	Sync(ctx context.Context) error
	// Run works until ctx ends, and follows changes of the config.
	Run(ctx context.Context)
}

// Env is the hub as a driver sees it.
type Env struct {
	Config *config.Live
	Intake *intake.Intake
	Store  *store.Store
	Load   *load.Gauge
	Logger *slog.Logger
	// Receives is set in a process that takes events from outside. Room, unless it is nil, returns an error while none can be stored.
	Receives bool
	Room     func() error
	// NoSchedules leaves Temporal's schedules as they are.
	NoSchedules bool
}

var kinds = map[string]Kind{}

// Register adds a kind. Call it from an init function.
func Register(kind Kind) {
	kinds[kind.Name] = kind
	config.RegisterTrigger(kind.Name, kind.Settings)
}

// Endpoints lists those of every kind.
func Endpoints() (endpoints []inbound.Endpoint) {
	for _, kind := range config.Sorted(kinds) {
		endpoints = append(endpoints, kind.Endpoints...)
	}
	return endpoints
}

// Drivers makes those of every kind.
func Drivers(env Env) (drivers []Driver) {
	for _, kind := range config.Sorted(kinds) {
		if kind.Driver != nil {
			drivers = append(drivers, kind.Driver(env))
		}
	}
	return drivers
}

// Mock makes a test case's event as the agent's trigger would have.
func Mock(a *config.Agent, arrival *interp.Arrival) {
	if mock := kinds[a.Kind].Mock; mock != nil {
		mock(a, arrival)
	}
}
