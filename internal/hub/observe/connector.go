package observe

import (
	"slices"
	"sync"
	"time"
)

// keptAttempts is how many of a connector's latest attempts are remembered.
const keptAttempts = 40

// Attempt is one try of a call.
type Attempt struct {
	Ended   time.Time
	Took    time.Duration
	Outcome Outcome
}

// Health is what this process has seen of a connector.
type Health struct {
	// Calls counts every attempt, and Latest holds the last few, oldest first.
	Calls  int
	Latest []Attempt
	// FailingSince is set while attempts fail in a way that is retried.
	FailingSince time.Time
	// Error is from the latest job that a call failed, and ErrorJob is its id.
	Error, ErrorJob string
	ErrorTime       time.Time
}

type connector struct {
	mu     sync.Mutex
	health Health
	// latest is a ring, whose next slot is health.Calls.
	latest [keptAttempts]Attempt
}

var connectors sync.Map

func connectorNamed(name string) *connector {
	c, ok := connectors.Load(name)
	if !ok {
		c, _ = connectors.LoadOrStore(name, &connector{})
	}
	return c.(*connector)
}

func (c *connector) note(now time.Time, took time.Duration, outcome Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := &c.health
	c.latest[h.Calls%keptAttempts] = Attempt{now, took, outcome}
	h.Calls++
	if outcome != Failed {
		h.FailingSince = time.Time{}
	} else if h.FailingSince.IsZero() {
		h.FailingSince = now
	}
}

func (c *connector) explain(job, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.health.Error, c.health.ErrorJob, c.health.ErrorTime = message, job, time.Now()
}

// HealthOf returns what this process has seen of a connector.
func HealthOf(name string) Health {
	c := connectorNamed(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	h, next := c.health, c.health.Calls%keptAttempts
	h.Latest = slices.Concat(c.latest[next:min(max(h.Calls, next), keptAttempts)], c.latest[:next])
	return h
}
