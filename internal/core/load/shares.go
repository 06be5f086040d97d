package load

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Shares gives each name its own slots for something, so that no name waits behind another's backlog.
type Shares struct {
	// Each is the number of slots that a name has.
	Each int64
	// Heavy makes those who have had to wait for a slot give way.
	Heavy  bool
	byName sync.Map
}

// Acquire waits for one of a name's slots.
func (s *Shares) Acquire(ctx context.Context, name string) (release func(), err error) {
	entry, known := s.byName.Load(name)
	if !known {
		entry, _ = s.byName.LoadOrStore(name, semaphore.NewWeighted(s.Each))
	}
	slots := entry.(*semaphore.Weighted)
	if !slots.TryAcquire(1) {
		if err := slots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		if s.Heavy {
			GiveWay()
		}
		if s.Heavy && contended() {
			AwaitCore()
		}
	}
	return func() { slots.Release(1) }, nil
}

// Requests bounds those requests of an agent's steps that each cost Temporal a workflow task. Thousands
// of jobs may share a few workflows and get to such a step together, which would swamp it.
var Requests = Shares{Each: 8, Heavy: true}

// LargeStarts bounds an agent's starts of workflows with LargeBytes or more, each of which keeps a core busy.
var LargeStarts = Shares{Each: int64(runtime.GOMAXPROCS(0)), Heavy: true}

// LargeBytes is the size of a job that is large.
const LargeBytes = 128 << 10
