package grants

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Table is the state of one queue.
type Table struct {
	state  job.QueueState // without its entries and pages, which are in the lanes
	limits limits

	lanes  map[string]*lane
	intake *lane
	ready  readyLanes
	byJob  map[string]*entry
	// holders are the entries that hold a grant or are stopped, and slots counts the grants.
	holders map[string]*entry
	slots   int
	// long lists the lanes that have pages or may need them.
	long map[*lane]bool
}

type entry struct {
	job.Entry
	lane *lane
	// slot is shared by the entries that were granted as one sequence, and counts those still held.
	slot *int
}

// New rebuilds a table from a snapshot.
func New(state job.QueueState) *Table { return newTable(state, defaultLimits) }

func newTable(state job.QueueState, limits limits) *Table {
	t := &Table{
		state: state, limits: limits, lanes: map[string]*lane{}, intake: &lane{intake: true, heapIndex: -1},
		byJob: map[string]*entry{}, holders: map[string]*entry{}, long: map[*lane]bool{},
	}
	t.state.Entries, t.state.Intake, t.state.Pages = nil, nil, nil
	for _, page := range state.Pages {
		l := t.laneOf(page)
		l.pages, t.long[l] = append(l.pages, page), true
	}
	for _, stored := range state.Intake {
		t.add(t.intake, stored)
	}
	var previous *entry
	for _, stored := range state.Entries {
		e := t.add(t.lane(stored.Lane), stored)
		if e.Stopped {
			t.stop(e)
		} else if e.Grant != 0 && previous != nil && previous.Grant == e.Grant && previous.lane == e.lane && t.inOrder(e.lane) {
			t.hold(e, e.Grant, previous.slot)
		} else if e.Grant != 0 {
			t.hold(e, e.Grant, new(int))
		}
		previous = e
	}
	for _, name := range t.laneNames() {
		t.review(t.lanes[name])
	}
	return t
}

// Snapshot returns the state that New takes.
func (t *Table) Snapshot() job.QueueState {
	state := t.state
	for _, name := range t.laneNames() {
		state.Entries = append(state.Entries, stored(t.lanes[name].entries)...)
		state.Pages = append(state.Pages, t.lanes[name].pages...)
	}
	state.Intake, state.Pages = stored(t.intake.entries), append(state.Pages, t.intake.pages...)
	return state
}

func (t *Table) laneNames() []string { return slices.Sorted(maps.Keys(t.lanes)) }

func stored(entries []*entry) []job.Entry {
	out := make([]job.Entry, len(entries))
	for i, e := range entries {
		out[i] = e.Entry
	}
	return out
}

// Summary is what those who submit need to know.
func (t *Table) Summary() job.QueueSummary {
	return job.QueueSummary{Paused: t.state.Paused, Rules: t.state.Rules.Fingerprint()}
}

// Apply takes in a notice.
func (t *Table) Apply(n job.Notice, now time.Time) {
	if n.Paused != nil {
		t.state.Paused = *n.Paused
	}
	if n.Rules != nil {
		t.state.Rules = *n.Rules
	}
	for _, id := range n.Done {
		if e := t.byJob[id]; e != nil {
			t.remove(e)
		}
	}
	for _, back := range n.Back {
		if e := t.byJob[back.Job]; e != nil && e.Grant == back.Grant {
			t.release(e)
			t.review(e.lane)
		}
	}
	for _, stopped := range n.Stopped {
		if e := t.byJob[stopped.Job]; e != nil && e.Grant == stopped.Grant {
			t.release(e)
			t.stop(e)
			t.review(e.lane)
		}
	}
	for _, ticket := range n.Tickets {
		t.ticket(ticket, n.Reminder, now)
	}
	if n.Stored != nil {
		t.paged(*n.Stored)
	}
	if n.Loaded != nil {
		t.loaded(*n.Loaded)
	}
	t.admit()
}

func (t *Table) ticket(ticket job.Ticket, reminder bool, now time.Time) {
	if e := t.byJob[ticket.Job]; e != nil {
		e.Own = e.Own || ticket.Own
		if e.Stopped && ticket.Requeued {
			t.release(e)
			t.review(e.lane)
		}
		return
	}
	// The job may be on a page. If it isn't, its grant is far off and it will remind again.
	if l := t.lanes[ticket.Lane]; reminder && (len(t.intake.pages) > 0 || l != nil && len(l.pages) > 0) {
		return
	}
	t.state.Seq++
	ticket.Requeued = false
	t.add(t.intake, job.Entry{Ticket: ticket, Seq: t.state.Seq, Since: now.UnixMilli()})
}

// admit moves entries from the intake to their lanes while there is room.
func (t *Table) admit() {
	for in := t.intake; in.inMemory() > 0 && len(t.byJob)-len(in.entries) < t.limits.laned; {
		e := in.entries[0]
		in.entries = in.entries[1:]
		t.review(t.add(t.lane(e.Lane), e.Entry).lane)
	}
}

func (t *Table) add(l *lane, stored job.Entry) *entry {
	e := &entry{Entry: stored, lane: l}
	at, _ := slices.BinarySearchFunc(l.entries, e.Seq, bySeq)
	l.entries, t.byJob[e.Job] = slices.Insert(l.entries, at, e), e
	if len(l.entries) >= 2*t.limits.page {
		t.long[l] = true
	}
	return e
}

func bySeq(e *entry, seq int64) int { return cmp.Compare(e.Seq, seq) }

func (t *Table) remove(e *entry) {
	t.release(e)
	l := e.lane
	if at, _ := slices.BinarySearchFunc(l.entries, e.Seq, bySeq); at == 0 {
		l.entries = l.entries[1:]
	} else {
		l.entries = slices.Delete(l.entries, at, at+1)
	}
	delete(t.byJob, e.Job)
	t.review(l)
}

func (t *Table) hold(e *entry, number int64, slot *int) {
	*slot++
	if *slot == 1 {
		t.slots++
	}
	e.Grant, e.slot, t.holders[e.Job] = number, slot, e
	e.lane.held++
}

func (t *Table) stop(e *entry) {
	e.Stopped, t.holders[e.Job] = true, e
	e.lane.stopped++
}

// release makes an entry a waiting one.
func (t *Table) release(e *entry) {
	if e.slot != nil {
		*e.slot--
		if *e.slot == 0 {
			t.slots--
		}
		e.lane.held--
	}
	if e.Stopped {
		e.lane.stopped--
	}
	e.Grant, e.slot, e.Stopped = 0, nil, false
	delete(t.holders, e.Job)
}
