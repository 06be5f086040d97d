package grants

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Held returns the grants that are still held, as far as they are, and the latest number given. A
// stopped entry is there as a grant of the number 0.
func (t *Table) Held() (grants []job.Grant, latest int64) {
	type holding struct {
		number   int64
		workflow string
	}
	grantOf, sequenceOf := map[holding]int{}, map[*int]int{}
	for _, e := range t.oldestHolders() {
		workflow := e.Workflow()
		if e.Stopped {
			workflow = e.Job // a broken job has a workflow of its own
		}
		i, known := grantOf[holding{e.Grant, workflow}]
		if !known {
			i, grantOf[holding{e.Grant, workflow}] = len(grants), len(grants)
			grants = append(grants, job.Grant{Workflow: workflow, Number: e.Grant})
		}
		if sequence, known := sequenceOf[e.slot]; known && e.slot != nil && sequence < len(grants[i].Sequences) {
			grants[i].Sequences[sequence] = append(grants[i].Sequences[sequence], e.Job)
		} else {
			sequenceOf[e.slot] = len(grants[i].Sequences)
			grants[i].Sequences = append(grants[i].Sequences, []string{e.Job})
		}
	}
	return grants, t.state.Grant
}

func (t *Table) oldestHolders() []*entry {
	return slices.SortedFunc(maps.Values(t.holders), func(a, b *entry) int {
		return cmp.Compare(a.Seq, b.Seq)
	})
}

// Busy reports whether any entry holds a grant or is stopped.
func (t *Table) Busy() bool { return len(t.holders) > 0 }

// View is what a person wants to know of a queue.
type View struct {
	Paused bool
	// ClosedUntil is the end of the blackout that the queue is in, if any.
	ClosedUntil time.Time
	// Waiting counts the jobs that wait for a grant, and Running the grants that are held.
	Waiting, Running int
	// Oldest is the job that has waited longest. Its Job is empty if it is on a page.
	Oldest *job.Entry
	// Blockers are the oldest jobs that keep others waiting.
	Blockers []string
}

const mostBlockers = 10

// View describes the queue.
func (t *Table) View(now time.Time) View {
	v := View{Paused: t.state.Paused, Running: t.slots}
	if until := t.closedUntil(now); until.After(now) {
		v.ClosedUntil = until
	}
	consider := func(e job.Entry) {
		if v.Oldest == nil || e.Seq < v.Oldest.Seq {
			v.Oldest = &e
		}
	}
	for _, l := range append(slices.Collect(maps.Values(t.lanes)), t.intake) {
		for i, e := range l.entries {
			// Of a sequence that shares a grant, only the first is running.
			if e.waiting() || i > 0 && e.slot != nil && e.slot == l.entries[i-1].slot {
				v.Waiting++
				consider(e.Entry)
			}
		}
		for _, page := range l.pages {
			v.Waiting += page.Count
			consider(job.Entry{Seq: page.First, Since: page.Since})
		}
	}
	full := t.state.Rules.Concurrency > 0 && t.slots >= t.state.Rules.Concurrency && v.Waiting > 0
	var previous *int
	for _, e := range t.oldestHolders() {
		followed := e.lane.name != "" && len(e.lane.entries)+len(e.lane.pages) > 1
		if (e.Stopped || e.slot != previous && (full || followed)) && len(v.Blockers) < mostBlockers {
			v.Blockers = append(v.Blockers, e.Job)
		}
		previous = e.slot
	}
	return v
}
