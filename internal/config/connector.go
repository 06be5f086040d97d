package config

import (
	"cmp"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// DefaultTimeout limits one attempt of a call.
	DefaultTimeout = 30 * time.Second

	callsAtOnce = 512
)

// Connector is an outside system.
type Connector struct {
	Named
	Timeout     job.Duration `json:"timeout" doc:"The limit for one attempt. Default 30s."`
	Retry       Retry        `json:"retry" doc:"How failed calls are tried again."`
	Concurrency int          `json:"concurrency" doc:"How many calls one process has in flight. Default 512; 16 for a command, and 10 for a database."`
	Mode        string       `json:"mode" enum:"run,queue" doc:"With queue, its calls are queued unless a step says run. Default run."`
	Outbox      Outbox       `json:"outbox" doc:"How its queued calls are kept."`

	// Kind is the key that gives its address.
	Kind string `json:"-"`
	// Settings has the keys that are particular to its kind.
	Settings ConnectorSettings `json:"settings" doc:"-"`
	// Format is how it writes bodies unless a step says, if its kind has such a setting.
	Format job.Format `json:"-"`
}

// Fingerprint is the same for connectors with the same settings.
func (c *Connector) Fingerprint() string { return job.Digest(string(job.Marshal(c)), c.Resolve(".")) }

func (c *Checker) connector(connector *Connector) {
	connector.Kind = c.kind(connector.Source, connector, label("connector", connector.Name), "")
	kind, known := connectorKinds[connector.Kind]
	if known {
		connector.Settings = kind.Settings()
		c.decodeKind(connector.Source, connector.Settings, true)
		connector.Settings.Check(c, connector)
	}
	if connector.Has("concurrency") && connector.Concurrency == 0 {
		c.Fail(connector.At("concurrency"), "concurrency must be 1 or more.")
	}
	connector.Concurrency = cmp.Or(connector.Concurrency, callsAtOnce)
	c.retry(connector.Retry)
	if known && kind.Statuses == nil {
		c.withoutStatuses(connector.Retry)
	} else {
		c.statuses(connector.Retry.At("on"), connector.Retry.On, connector)
	}
	c.outbox(connector)
}
