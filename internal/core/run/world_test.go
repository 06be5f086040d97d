package run_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/core/grants"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// stepsEach is the number of effects that a simulated job has.
const stepsEach = 2

// world is some Runs, their queue, and the messages between them. A test picks what happens next.
type world struct {
	*rapid.T
	dice  *rand.Rand
	spec  job.Spec
	now   time.Time
	flows []*flow
	queue *grants.Table
	// mail is on its way. Each may arrive at any time, and more than once.
	mail []func()
	// calm is set once nothing goes wrong any more.
	calm bool

	// ticketed lists the jobs in the order that their queue first heard of them.
	ticketed []job.Ticket
	facts    map[string]*facts
}

// facts is what has really happened to a job.
type facts struct {
	// worker is the task that has it, and steps counts its effects since it last began.
	worker       *task
	round, steps int
	// doomed is set once its removal is asked for, and removed once a reader has shown that.
	doomed, removed bool
}

func TestJobsEndOnceAndInOrderWhateverCrosses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{
			T: t, dice: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), now: time.Unix(1e9, 0).UTC(), facts: map[string]*facts{},
			spec:  job.Spec{Queue: "q", Ticketed: rapid.IntRange(0, 4).Draw(t, "ticketed") > 0, Plan: value.Doc("{}")},
			queue: grants.New(job.QueueState{Rules: job.Rules{Concurrency: rapid.IntRange(0, 2).Draw(t, "concurrency")}}),
		}
		w.submit()
		for range 10 * rapid.IntRange(0, 40).Draw(t, "tens of moves") {
			moves := w.moves()
			if len(moves) == 0 || w.chance(4) {
				moves = []func(){w.submit, w.control, w.control, w.check, w.remind}
			}
			pick(w, moves)()
			w.look()
		}
		w.settle()
	})
}

func pick[T any](w *world, from []T) T { return from[w.dice.IntN(len(from))] }

// chance is true about once in so many times, until things are calm.
func (w *world) chance(in int) bool { return !w.calm && w.dice.IntN(in) == 0 }

// moves lists all that could happen by itself.
func (w *world) moves() (moves []func()) {
	for i, deliver := range w.mail {
		moves = append(moves, func() {
			if !w.chance(4) {
				w.mail = slices.Delete(w.mail, i, i+1)
			}
			deliver()
		})
	}
	for _, f := range w.flows {
		moves = append(moves, f.moves()...)
	}
	return moves
}

// settle lets everything end, with a person who requeues what is broken.
func (w *world) settle() {
	w.calm = true
	for round := 0; w.queue.Busy() || len(w.mail) > 0 || slices.ContainsFunc(w.flows, func(f *flow) bool { return !f.closed }); round++ {
		require.Less(w, round, 2*len(w.facts)+2, "the jobs have stalled")
		for left := 10_000; len(w.moves()) > 0; left-- {
			require.Positive(w, left, "the jobs go round in circles")
			w.moves()[0]()
			w.look()
		}
		for _, id := range slices.Sorted(maps.Keys(w.facts)) {
			if f, j := w.find(id); j.State.Status == job.Broken {
				f.signal(job.ControlSignal, job.Control{Job: id, Action: job.Requeue})
			}
		}
		w.remind()
		w.check()
	}
	require.Empty(w, w.queue.Snapshot().Entries)
	for id, facts := range w.facts {
		if _, j := w.find(id); j.State.Status != job.Removed || !facts.doomed {
			require.Equal(w, []any{job.Done, stepsEach}, []any{j.State.Status, facts.steps}, id)
		}
	}
}

// submit starts a workflow with a few jobs, or joins them to the latest.
func (w *world) submit() {
	if len(w.facts) > 8 {
		return
	}
	home, before := fmt.Sprint("w", len(w.flows)), 0
	count := 1 + w.dice.IntN(3)
	var joined *flow
	if n := len(w.flows); n > 0 && w.spec.Ticketed && w.flows[n-1].machine.Shared() && !w.flows[n-1].closed && w.chance(2) {
		joined = w.flows[n-1]
		home, before = joined.id, len(joined.view().Jobs)
	}
	var jobs []*job.Job
	var tickets []job.Ticket
	for i := range count {
		j := &job.Job{ID: job.MemberID(home, before+i), State: job.NewState("step")}
		if count == 1 && joined == nil {
			j.ID = home
		}
		if w.spec.Ticketed {
			j.Lane, j.State.Status, j.Place.InQueue = pick(w, []string{"a", "a", "b", ""}), job.Queued, true
			tickets = append(tickets, job.Ticket{Job: j.ID, Lane: j.Lane})
		}
		jobs, w.facts[j.ID] = append(jobs, j), &facts{}
	}
	if joined != nil {
		joined.signal(job.JoinSignal, jobs)
		w.post(joined.id, job.JoinSignal, jobs)
	} else {
		w.start(jobs...)
	}
	// The process may die before it sends the tickets. If not, a duplicate event may send them again.
	if notice := (job.Notice{Tickets: tickets}); !w.chance(10) {
		w.tell(notice)
		w.mail = append(w.mail, func() { w.tell(notice) })
	}
}

func (w *world) start(jobs ...*job.Job) {
	f := &flow{world: w}
	f.begin(&job.Run{Version: job.RunVersion, Spec: w.spec, Jobs: jobs})
	w.flows = append(w.flows, f)
}

func (w *world) flow(id string) *flow {
	if i := slices.IndexFunc(w.flows, func(f *flow) bool { return f.id == id }); i >= 0 {
		return w.flows[i]
	}
	return nil
}

// find returns a job as a person sees it.
func (w *world) find(id string) (*flow, *job.Job) {
	f := cmp.Or(w.flow(id), w.flow(job.Home(id)))
	return f, f.view().Find(id)
}

func (w *world) post(workflow, signal string, v any) {
	w.mail = append(w.mail, func() { w.flow(workflow).signal(signal, v) })
}

func (w *world) control() {
	id := pick(w, slices.Sorted(maps.Keys(w.facts)))
	f, j := w.find(id)
	control := job.Control{Job: id, Action: pick(w, []job.Action{job.Requeue, job.Requeue, job.Restart, job.Move, job.Remove}), Plan: w.spec.Plan, Next: "step"}
	if j.State.Status.Allows(control.Action) {
		w.facts[id].doomed = w.facts[id].doomed || control.Action == job.Remove
		w.post(f.id, job.ControlSignal, control)
	}
}

// look checks that a job which was shown as removed in a workflow of its own stays so.
func (w *world) look() {
	for id, facts := range w.facts {
		if f := w.flow(id); f != nil && facts.doomed {
			status := f.view().Jobs[0].State.Status
			require.False(w, facts.removed && status != job.Removed, "%s was removed, and is now %s", id, status)
			facts.removed = status == job.Removed
		}
	}
}

func (w *world) tell(notice job.Notice) {
	for _, ticket := range notice.Tickets {
		if !slices.ContainsFunc(w.ticketed, func(known job.Ticket) bool { return known.Job == ticket.Job }) {
			w.ticketed = append(w.ticketed, ticket)
		}
	}
	for _, grant := range w.queue.Take([]job.Notice{notice}, w.now) {
		if !w.chance(8) {
			w.post(grant.Workflow, job.GrantSignal, grant)
		}
	}
}

func (w *world) remind() {
	for _, f := range w.flows {
		if reminder := f.machine.Reminder(); !f.closed && !reminder.Empty() {
			f.notices = append(f.notices, reminder)
		}
	}
}

// check is what a queue does about grants that have been held for long.
func (w *world) check() {
	held, _ := w.queue.Held()
	for _, grant := range held {
		again := false
		for _, id := range slices.Concat(grant.Sequences...) {
			switch f, j := w.find(id); {
			case f.closed:
				w.tell(job.Notice{Done: []string{id}})
			case grant.Number == 0:
			case f.id != id:
				again = again || j.State.Status == job.Queued || j.State.Status.Stopped()
			case j.State.Status == job.Queued || j.State.Status == job.Broken:
				w.post(id, job.GrantSignal, job.Grant{Workflow: id, Number: grant.Number, Sequences: [][]string{{id}}})
			}
		}
		if again {
			w.post(grant.Workflow, job.GrantSignal, grant)
		}
	}
}

// effect checks that a job may do its next step now.
func (w *world) effect(j *job.Job, step int) {
	own := w.facts[j.ID]
	if j.State.Round > own.round {
		own.round, own.steps = j.State.Round, 0
	}
	require.Equal(w, own.steps, step, "%s repeats or skips a step", j.ID)
	if j.Lane == "" {
		return
	}
	at := slices.IndexFunc(w.ticketed, func(ticket job.Ticket) bool { return ticket.Job == j.ID })
	for i, other := range w.ticketed {
		switch facts := w.facts[other.Job]; {
		case other.Lane != j.Lane:
		case i < at:
			require.True(w, facts.steps == stepsEach || facts.doomed, "%s passes %s", j.ID, other.Job)
		case i > at:
			require.Zero(w, facts.steps, "%s runs after %s", j.ID, other.Job)
		}
	}
}
