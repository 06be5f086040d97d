package activities

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/store"
)

// ledger holds the latest state of each job of one turn, and stores them.
//
// It stores through the client's heartbeat call. Unlike activity.RecordHeartbeat, that returns
// only after the commit, and fails for an attempt that has been given up on. Jobs that ask at the
// same time share one call.
type ledger struct {
	temporal *store.Store
	info     activity.Info
	shared   bool
	// base is the cursor that a job in its own workflow was handed over with.
	base []job.Frame

	mu      sync.Mutex
	entries []*ledgerEntry
	byJob   map[string]*ledgerEntry
	room    int
	version int

	storing sync.Mutex
	stored  int
	// alive is when Temporal last heard from the turn.
	alive atomic.Pointer[time.Time]
}

type ledgerEntry struct {
	update            value.Doc // a job.Update, encoded because its job goes on changing
	settled, reported bool
}

func (e *ledgerEntry) isNews() bool { return e.settled && !e.reported }

func newLedger(ctx context.Context, s *store.Store, turn job.Turn) *ledger {
	l := &ledger{temporal: s, info: activity.GetInfo(ctx), shared: turn.Shared, room: turn.Room, byJob: make(map[string]*ledgerEntry, len(turn.Lines))}
	l.renewed(time.Now())
	if !l.shared {
		l.base = job.Base(turn.Lines[0][0].State.Cursor)
	}
	return l
}

// note keeps a job's state. It reports false, and keeps nothing, if a shared workflow has no room for it.
func (l *ledger) note(j *job.Job, settled bool) bool {
	noted := job.Update{Job: j.ID, State: j.State, Settled: settled}
	if !settled {
		noted = noted.Trim(l.base)
	}
	update := job.Marshal(noted)
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.byJob[j.ID]
	if entry == nil {
		entry = &ledgerEntry{}
	}
	growth := len(update) - len(entry.update)
	if small := j.State.Left || j.State.Cursor == nil && j.State.Steps == nil && j.State.Output == nil; l.shared && growth > l.room && !small {
		return false
	}
	if entry.update == nil {
		l.entries, l.byJob[j.ID] = append(l.entries, entry), entry
	}
	entry.update, entry.settled = update, settled
	l.room -= growth
	l.version++
	return true
}

func (l *ledger) settled(j *job.Job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byJob[j.ID] != nil && l.byJob[j.ID].settled
}

// pick returns the updates of some entries, and the version that they are from.
func (l *ledger) pick(keep func(*ledgerEntry) bool) (updates []value.Doc, version int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range l.entries {
		if keep(entry) {
			updates = append(updates, entry.update)
		}
	}
	return updates, l.version
}

// store returns once all that has been noted is on disk.
func (l *ledger) store(ctx context.Context) error {
	l.mu.Lock()
	wanted := l.version
	l.mu.Unlock()
	l.storing.Lock()
	defer l.storing.Unlock()
	if l.stored >= wanted {
		return nil
	}
	return l.heartbeat(ctx)
}

// heartbeat needs l.storing. Each replaces the details of the last, so each carries them all.
func (l *ledger) heartbeat(ctx context.Context) error {
	asked := time.Now()
	updates, version := l.pick(func(*ledgerEntry) bool { return true })
	err := l.temporal.Client.RecordActivityHeartbeat(ctx, l.info.TaskToken, job.PackList(l.shared, updates))
	// Only a retrying job's activity is ever cancelled, and the attempt in flight may finish.
	if err != nil && !temporal.IsCanceledError(err) {
		return err
	}
	l.stored = version
	l.renewed(asked)
	return nil
}

// restore reads what an earlier attempt stored.
func (l *ledger) restore(ctx context.Context) (map[string]job.Update, error) {
	if !activity.HasHeartbeatDetails(ctx) {
		return nil, nil
	}
	var details job.Payload
	if err := activity.GetHeartbeatDetails(ctx, &details); err != nil {
		return nil, err
	}
	progress, err := job.Unpack[job.Progress](details)
	stored := make(map[string]job.Update, len(progress))
	for _, update := range progress {
		update.State = update.Whole(l.base)
		stored[update.Job] = update
	}
	return stored, err
}

// result is the activity's result: what the workflow hasn't heard yet.
func (l *ledger) result() job.Payload {
	updates, _ := l.pick(func(e *ledgerEntry) bool { return !e.reported })
	return job.PackList(l.shared, updates)
}

// takeSettled returns the updates of the jobs that are settled, which the caller must report.
func (l *ledger) takeSettled() []value.Doc {
	updates, _ := l.pick(func(e *ledgerEntry) bool {
		e.reported = e.settled
		return e.settled
	})
	return updates
}
