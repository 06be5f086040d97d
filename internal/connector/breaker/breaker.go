// Package breaker tells when a connector is down, and paces the calls that probe it.
//
//	unknown ──answer──> up ──many calls fail, for a while──> down
//	                    ^────────────────answer───────────────┘
//
// A breaker is one process's view, and nothing correct rests on it. Only one that is up lets a
// backlog through at full speed, so a restart during an outage sets off no flood.
package breaker

import (
	"context"
	"sync"
	"time"
)

const (
	// A connector is down once this many different calls have failed, over this long, with no answer
	// between. Fewer cost little, and are left to their retry policy.
	crowd  = 20
	settle = 2 * time.Second

	// The pause between probes is a share of the outage so far, within these bounds.
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Second
	pauseShare    = 20
)

// Board holds a breaker for each connector. The zero Board is ready.
type Board struct{ breakers sync.Map }

// Of returns a connector's breaker.
func (b *Board) Of(connector string) *Breaker {
	c, known := b.breakers.Load(connector)
	if !known {
		c, _ = b.breakers.LoadOrStore(connector, &Breaker{})
	}
	return c.(*Breaker)
}

// Breaker follows the attempts at one connector. The zero Breaker is in the unknown state.
type Breaker struct {
	mu       sync.Mutex
	up, down bool
	// upSince is when it last came up, and cameUp is closed when it next does.
	upSince, lastAnswer time.Time
	cameUp              chan struct{}

	// These are about the failures since the last answer.
	failed   map[string]bool
	since    time.Time
	cause    string
	maxDelay time.Duration

	// probed holds the time of the latest probe of each kind.
	probed [kinds]time.Time
}

// Probe is a kind of call. Each kind probes at its own pace, so that a call that would work isn't
// stuck behind many of another kind that wouldn't.
type Probe int

// The kinds.
const (
	First   Probe = iota // its first attempt
	Repeat               // an attempt after a failure
	backlog              // one that has been waiting
	kinds
)

// Answered notes that the connector took or refused a call, and reports whether it had been down.
func (c *Breaker) Answered() (back bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastAnswer = time.Now()
	if !c.up {
		c.upSince = c.lastAnswer
	}
	if c.cameUp != nil {
		close(c.cameUp)
	}
	back = c.down
	c.up, c.down, c.cameUp, c.failed = true, false, nil, nil
	return back
}

// Failure is a failed attempt that may be tried again.
type Failure struct {
	// Call is the same for each attempt of one call.
	Call, Cause string
	Began       time.Time
	// MaxDelay is the longest wait of the connector's retry policy, and so between its probes.
	MaxDelay time.Duration
}

// Failed notes a failure, and reports whether it is the one that shows the connector to be down.
func (c *Breaker) Failed(f Failure) (fell bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed == nil {
		c.failed, c.since = map[string]bool{}, f.Began
		if c.lastAnswer.After(f.Began) {
			c.since = c.lastAnswer
		}
	}
	if len(c.failed) < crowd {
		c.failed[f.Call] = true
	}
	c.cause, c.maxDelay = f.Cause, f.MaxDelay
	fell = !c.down && len(c.failed) == crowd && time.Since(c.since) >= settle
	if fell {
		c.up, c.down = false, true
	}
	return fell
}

// Down reports whether the connector is down, with its latest failure.
func (c *Breaker) Down() (cause string, down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause, c.down
}

// BackSince reports whether the connector has come up after a time, and still is.
func (c *Breaker) BackSince(t time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.up && c.upSince.After(t)
}

// TryProbe reports whether a call may probe now.
func (c *Breaker) TryProbe(kind Probe) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.take(kind) <= 0
}

// Wait returns when the next call of the backlog may go: at once if the connector is up, and
// otherwise when a probe is due.
func (c *Breaker) Wait(ctx context.Context) error {
	for wait, cameUp := c.next(); wait > 0; wait, cameUp = c.next() {
		select {
		case <-time.After(wait):
		case <-cameUp:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (c *Breaker) next() (wait time.Duration, cameUp <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.up {
		return 0, nil
	}
	if c.cameUp == nil {
		c.cameUp = make(chan struct{})
	}
	return c.take(backlog), c.cameUp
}

// take returns the time left until the next probe of a kind. If there is none, that probe is the caller's.
func (c *Breaker) take(kind Probe) time.Duration {
	pause := shortestPause
	if c.failed != nil {
		pause = min(max(pause, time.Since(c.since)/pauseShare), longestPause, c.maxDelay)
	}
	wait := time.Until(c.probed[kind].Add(pause))
	if wait <= 0 {
		c.probed[kind] = time.Now()
	}
	return wait
}
