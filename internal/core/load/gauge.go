// Package load measures the work that a process holds in memory, so that it can refuse more.
package load

import (
	"context"
	"sync"
)

const (
	// jobOverhead is what a running job takes beside its data: a goroutine, buffers and a connection.
	jobOverhead = 12 << 10
	// copies is about how many times over a job's data is in memory.
	copies = 8

	// agentLimit is below totalLimit so that one agent's slow receiver leaves room for the others.
	agentLimit = 64 << 20
	totalLimit = 256 << 20
	// agentFloor is what an agent may have whatever the others have.
	agentFloor = 2 << 20
)

// Gauge sums the memory of the jobs that are being stored or run. The zero Gauge is ready.
type Gauge struct {
	mu      sync.Mutex
	total   int
	byAgent map[string]int
	// freed is closed when there may be room again. It is nil while nobody waits.
	freed chan struct{}
}

// Reserve counts jobs whose data has the given size, until release is called.
func (g *Gauge) Reserve(agent string, jobs, size int) (release func()) {
	weight := jobs*jobOverhead + size*copies
	g.add(agent, weight)
	return func() { g.add(agent, -weight) }
}

// Admit is Reserve, once there is room.
func (g *Gauge) Admit(ctx context.Context, agent string, jobs, size int) (release func(), err error) {
	weight := jobs*jobOverhead + size*copies
	for !g.addIfRoom(agent, weight) {
		if err := g.Wait(ctx, agent); err != nil {
			return nil, err
		}
	}
	return func() { g.add(agent, -weight) }, nil
}

func (g *Gauge) addIfRoom(agent string, weight int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	room := g.hasRoom(agent)
	if room {
		g.change(agent, weight)
	}
	return room
}

func (g *Gauge) hasRoom(agent string) bool {
	return g.byAgent[agent] < agentFloor || g.total < totalLimit && g.byAgent[agent] < agentLimit
}

func (g *Gauge) add(agent string, weight int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.change(agent, weight)
}

func (g *Gauge) change(agent string, weight int) {
	if g.byAgent == nil {
		g.byAgent = map[string]int{}
	}
	g.total += weight
	g.byAgent[agent] += weight
	if g.freed != nil && weight < 0 {
		close(g.freed)
		g.freed = nil
	}
}

// Full returns nil if there is room for more of an agent's jobs, and otherwise a channel that is
// closed when that may have changed.
func (g *Gauge) Full(agent string) <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hasRoom(agent) {
		return nil
	}
	if g.freed == nil {
		g.freed = make(chan struct{})
	}
	return g.freed
}

// Wait returns when there is room for more of an agent's jobs, or with ctx's error.
func (g *Gauge) Wait(ctx context.Context, agent string) error {
	for freed := g.Full(agent); freed != nil; freed = g.Full(agent) {
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
