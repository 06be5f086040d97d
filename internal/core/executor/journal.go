package executor

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/data/value"
)

// journal holds the latest state of each job of an attempt, and stores them as a checkpoint. Jobs that
// ask for that at the same time share one.
type journal struct {
	host   Host
	task   int
	shared bool
	// base is what a job in its own workflow began the task with.
	base job.Base

	mu      sync.Mutex
	entries []*entry
	byJob   map[string]*entry
	room    int
	version int

	// storing has a token while a checkpoint is being stored, and stored is the version of the last.
	storing chan struct{}
	stored  int
	// working counts the sequences that are under way, and not waiting for a checkpoint.
	working atomic.Int32
	// renewed is when the lease last was.
	renewed atomic.Pointer[time.Time]
}

type entry struct {
	update             value.Doc // a job.Update, encoded because its job goes on changing
	released, reported bool
}

func newJournal(host Host, task job.Task) *journal {
	l := &journal{host: host, task: task.Number, shared: task.Shared, room: task.Room, byJob: make(map[string]*entry, len(task.Sequences))}
	l.storing = make(chan struct{}, 1)
	l.renewed.Store(new(time.Now()))
	if state := &task.Sequences[0][0].State; !l.shared && state.Begun() {
		l.base = job.BaseOf(state)
	}
	return l
}

// note keeps a job's state. It reports false, and keeps nothing, if a shared workflow has no room for it.
func (l *journal) note(j *job.Job, released bool) bool {
	noted := job.Update{Task: l.task, Job: j.ID, State: j.State, Released: released}
	if !released {
		noted = noted.Trim(l.base)
	}
	update := job.Marshal(noted)
	l.mu.Lock()
	defer l.mu.Unlock()
	e := cmp.Or(l.byJob[j.ID], &entry{})
	growth := len(update) - len(e.update)
	if small := j.State.Moved || !j.State.Begun(); l.shared && growth > l.room && !small {
		return false
	}
	if e.update == nil {
		l.entries, l.byJob[j.ID] = append(l.entries, e), e
	}
	e.update, e.released = update, released
	l.room -= growth
	l.version++
	return true
}

func (l *journal) released(j *job.Job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byJob[j.ID] != nil && l.byJob[j.ID].released
}

// pick returns some entries, their updates, and the version that those are from.
func (l *journal) pick(keep func(*entry) bool) (picked []*entry, updates []value.Doc, version int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if keep(e) {
			picked, updates = append(picked, e), append(updates, e.update)
		}
	}
	return picked, updates, l.version
}

func (l *journal) unreported() []value.Doc {
	_, updates, _ := l.pick(func(e *entry) bool { return !e.reported })
	return updates
}

// storeTogether is store for a sequence, which gives the others a moment to get as far.
func (l *journal) storeTogether(ctx context.Context) error {
	l.working.Add(-1)
	defer l.working.Add(1)
	return l.storeAfter(ctx, func() {
		load.Gather(3*time.Millisecond, 30*time.Millisecond, func() int { return int(l.working.Load()) })
	})
}

// store returns once all that has been noted is on disk.
func (l *journal) store(ctx context.Context) error { return l.storeAfter(ctx, func() {}) }

func (l *journal) storeAfter(ctx context.Context, wait func()) error {
	l.mu.Lock()
	wanted := l.version
	l.mu.Unlock()
	l.storing <- struct{}{}
	defer func() { <-l.storing }()
	if l.stored >= wanted {
		return nil
	}
	wait()
	return l.checkpoint(ctx)
}

// checkpoint needs l.storing. Each replaces the last, so each has every job.
func (l *journal) checkpoint(ctx context.Context) error {
	asked := time.Now()
	_, updates, version := l.pick(func(*entry) bool { return true })
	if err := l.host.Checkpoint(ctx, updates); err != nil {
		return err
	}
	l.stored = version
	l.renewed.Store(&asked)
	return nil
}
