// Package config reads and checks the YAML that says what a hub does.
//
// Each field is defined once, by its struct tags: `json` names it, in the YAML and in the plans
// that jobs carry, and `doc` describes it. A field tagged doc:"-" can't be written in YAML.
package config

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Config is a hub's checked configuration. Nothing changes it once it is loaded.
type Config struct {
	Source       `json:"-"`
	App          string                  `json:"app" doc:"The application's name. An IBM BPM message's processApp must match it."`
	Callers      map[string]*Caller      `json:"callers" env:"true" doc:"Who may send events or operate the hub."`
	Queues       map[string]*Queue       `json:"queues" doc:"How many jobs run at once, in what order and when."`
	Connectors   map[string]*Connector   `json:"connectors" env:"true" doc:"Outside systems: address, credentials and retry policy."`
	Services     map[string]*Service     `json:"services" doc:"Lists of steps that agents and other services run."`
	Integrations map[string]*Integration `json:"integrations" doc:"Mapped exports and imports of records."`
	Agents       map[string]*Agent       `json:"agents" doc:"Each binds one trigger to a service, on a queue."`

	// Files lists what was read to make the config.
	Files []string `json:"-"`
	// Secrets hides the values that came from the environment and from files.
	Secrets *Secrets `json:"-"`

	index triggerIndex
	// sendPlans holds those that SendPlan has made.
	sendPlans sync.Map
}

// Named is what every named thing has.
type Named struct {
	Source      `json:"-"`
	Name        string `json:"-"`
	Description string `json:"description,omitzero" doc:"A note for people."`
}

func (n *Named) named() *Named { return n }

// Names returns a map's names in order.
func Names[T any](things map[string]T) []string { return slices.Sorted(maps.Keys(things)) }

// Sorted returns a map's values in the order of their names.
func Sorted[T any](things map[string]T) []T {
	sorted := make([]T, 0, len(things))
	for _, name := range Names(things) {
		sorted = append(sorted, things[name])
	}
	return sorted
}

// Live holds the config in force.
type Live struct {
	current atomic.Pointer[generation]
}

type generation struct {
	config *Config
	// over is closed when another config comes into force.
	over chan struct{}
}

// NewLive starts with cfg in force.
func NewLive(cfg *Config) *Live {
	live := &Live{}
	live.Set(cfg)
	return live
}

// Get returns the config in force. Use one result for the whole of a request or an attempt.
func (l *Live) Get() *Config { return l.current.Load().config }

// Changed returns a channel that is closed when the next config comes into force. Get it before
// reading the config, so that no change is missed.
func (l *Live) Changed() <-chan struct{} { return l.current.Load().over }

// Set puts another config in force.
func (l *Live) Set(cfg *Config) {
	if old := l.current.Swap(&generation{cfg, make(chan struct{})}); old != nil {
		close(old.over)
	}
}
