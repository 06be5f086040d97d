package grants

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// longestSequence is how many jobs of one lane and one workflow share a grant.
	longestSequence = 64
	// rateSlack is how late a start may come and still count as on time. Without it, the delay of
	// each timer would add up, and a queue would stay well under its rate.
	rateSlack = 150 * time.Millisecond
	// mostHeld bounds the grants of a queue without a concurrency, which leaves room for others to wait.
	mostHeld = 10_000
)

// Take applies the notices that came together, and returns the grants that follow.
//
// A crash can lose the record of a grant that was delivered. The notices are then taken again,
// with later ones, and must lead to that grant again. Only a requeue can put an older job in
// front without freeing a slot, so what was due is granted before one.
func (t *Table) Take(notices []job.Notice, now time.Time) (grants []job.Grant) {
	for _, n := range notices {
		if len(n.Tickets) > 0 && n.Tickets[0].Requeued && !n.Reminder {
			grants = append(grants, t.Grant(now)...)
		}
		t.Apply(n, now)
	}
	return append(grants, t.Grant(now)...)
}

// Grant lets every job start that may now, with one Grant for each workflow.
func (t *Table) Grant(now time.Time) []job.Grant {
	var grants []job.Grant
	byWorkflow := map[string]int{}
	if t.closedUntil(now).After(now) {
		return nil
	}
	for t.couldGrant() && !t.state.NextStart.After(now) {
		l := t.ready[0]
		i, known := byWorkflow[l.next.Workflow()]
		if !known {
			t.state.Grant++
			i, byWorkflow[l.next.Workflow()] = len(grants), len(grants)
			grants = append(grants, job.Grant{Workflow: l.next.Workflow(), Number: t.state.Grant})
		}
		grants[i].Sequences = append(grants[i].Sequences, t.grantSequence(l, grants[i].Number))
		t.review(l)
		if interval := t.state.Rules.Interval.Std(); interval > 0 {
			if now.Sub(t.state.NextStart) > rateSlack {
				t.state.NextStart = now
			}
			t.state.NextStart = t.state.NextStart.Add(interval)
		}
	}
	return grants
}

// couldGrant reports whether only time keeps a job from starting.
func (t *Table) couldGrant() bool {
	limit := t.state.Rules.Concurrency
	if limit == 0 {
		limit = mostHeld
	}
	if t.state.Paused || len(t.ready) == 0 || t.slots >= limit {
		return false
	}
	// On a sync queue nothing passes an older job just because that one is on a page.
	return limit > 1 || !slices.ContainsFunc(t.longLanes(), func(l *lane) bool {
		return !l.intake && l.stopped == 0 && len(l.pages) > 0 && l.pages[0].First < t.ready[0].next.Seq
	})
}

// grantSequence grants a lane's next entry, and those after it that one activity can run in order.
func (t *Table) grantSequence(l *lane, number int64) []string {
	at, _ := slices.BinarySearchFunc(l.entries, l.next.Seq, bySeq)
	candidates := l.entries[at:l.inMemory()]
	if !t.inOrder(l) || t.state.Rules.Interval > 0 {
		candidates = candidates[:1]
	}
	var sequence []string
	slot := new(int)
	for i, e := range candidates[:min(len(candidates), longestSequence)] {
		// A gap in Seq is a job of another lane, which a sync queue must run first.
		if e.Grant != 0 || e.Workflow() != l.next.Workflow() || t.state.Rules.Concurrency == 1 && e.Seq != l.next.Seq+int64(i) {
			break
		}
		t.hold(e, number, slot)
		sequence = append(sequence, e.Job)
	}
	return sequence
}

// closedUntil returns the end of the blackout that now is in, or else now.
func (t *Table) closedUntil(now time.Time) time.Time {
	for again := true; again; {
		again = false
		for _, span := range t.state.Rules.Blackouts {
			if !now.Before(span.From) && now.Before(span.To) {
				now, again = span.To, true
			}
		}
	}
	return now
}

// Opens returns when Grant will next have something to give without a new notice, or the zero time.
func (t *Table) Opens(now time.Time) time.Time {
	if !t.couldGrant() {
		return time.Time{}
	}
	if t.state.NextStart.After(now) {
		now = t.state.NextStart
	}
	return t.closedUntil(now)
}
