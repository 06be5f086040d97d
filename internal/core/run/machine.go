package run

import (
	"maps"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Machine is the state of one run of a Run workflow.
type Machine struct {
	*job.Run
	// numbered counts the tasks and waits so far.
	numbered int
	// tasks are those that haven't finished, and leases has the number of the one that has each job.
	tasks  []task
	leases map[string]int
	waits  []wait
	// woken is the time of the latest of the wakeUps. Resting jobs go by that, as a batch's own time may differ for a reader.
	wakeUps []wakeUp
	woken   time.Time
	// deferred holds the controls for jobs that a task has.
	deferred map[string]deferral
	// sizes remembers how large states are.
	sizes map[string]int

	// These last for one Apply.
	now      time.Time
	granted  [][]*job.Job
	notice   job.Notice
	commands []Command
}

// New returns the machine for a workflow's input, which it goes on to change.
func New(stored *job.Run) *Machine {
	return &Machine{Run: stored, leases: map[string]int{}, deferred: map[string]deferral{}, sizes: map[string]int{}}
}

// Apply takes in a batch, and returns what must be done. After the first, a batch without events changes nothing.
func (m *Machine) Apply(b Batch) []Command {
	m.take(b.Events, b.Now)
	m.dispatch(b.Draining)
	if !m.notice.Empty() {
		m.commands = append(m.commands, Notify{m.notice})
	}
	commands := m.commands
	m.granted, m.notice, m.commands = nil, job.Notice{}, nil
	return commands
}

func (m *Machine) take(events []Event, now time.Time) {
	m.now = now
	slices.SortStableFunc(events, byRank)
	for _, event := range events {
		switch e := event.(type) {
		case Joined:
			m.Join(copies(e.Jobs))
		case Reported:
			m.update(e.Progress)
		case Finished:
			m.finish(e)
		case Answered:
			m.answer(e)
			m.wake(e)
		case Controlled:
			m.controlEach(e.Control)
		case Cancelled:
			m.removeAll()
		case Granted:
			m.grant(e.Grant)
		}
	}
}

// dispatch gives each job that no task has what its status calls for. While draining, they are left for
// the next run: otherwise tasks could overlap for ever, and the history grow until it is too long.
func (m *Machine) dispatch(draining bool) {
	sequences := m.granted
	var resting []*job.Job
	for _, j := range m.Jobs {
		if m.leased(j) || j.State.Moved {
			continue
		}
		if !m.Shared() && !draining && !j.State.Status.Stopped() {
			m.beginWaits(j)
		}
		switch status := j.State.Status; {
		case status == job.Queued:
		case status.Ended(), status == job.Broken && !m.Shared():
			m.giveUpGrant(j)
		case draining, status == job.Waiting && !m.Shared():
		case m.Shared() && j.State.Rests() && !m.wakes(j):
			resting = append(resting, j)
		default:
			// The task moves a job that can't go on in a shared workflow.
			sequences = append(sequences, []*job.Job{j})
		}
	}
	if len(sequences) > 0 {
		m.execute(sequences)
	}
	m.setWakeUps(resting)
}

// Idle reports whether all that matters is in the jobs themselves, so that a new run can go on from those.
func (m *Machine) Idle() bool { return len(m.tasks) == 0 && len(m.waits) == 0 }

// Over reports whether nothing is left to do.
func (m *Machine) Over() bool {
	return m.Idle() && !slices.ContainsFunc(m.Jobs, func(j *job.Job) bool { return !j.State.Moved && !j.State.Status.Ended() })
}

// Preview returns the jobs as a person should see them: with the events that the workflow has yet to
// take in, what the tasks have stored so far, and the removals that wait for a step in flight.
func (m *Machine) Preview(pending []Event, checkpoints job.Progress, now time.Time) *job.Run {
	preview := m.clone()
	// A job that has a grant isn't running until the workflow has acted on that.
	preview.take(slices.DeleteFunc(slices.Clone(pending), func(e Event) bool { _, is := e.(Granted); return is }), now)
	for _, u := range checkpoints {
		if j := preview.Find(u.Job); preview.current(j, u) {
			j.State = u.State
		}
	}
	for _, j := range preview.Jobs {
		if preview.Removing(j) {
			preview.obeyLate(j, preview.deferred[j.ID])
		}
	}
	return preview.Run
}

// clone copies all that take may change.
func (m *Machine) clone() *Machine {
	stored := *m.Run
	stored.Jobs = copies(m.Jobs)
	return &Machine{
		Run: &stored, tasks: slices.Clone(m.tasks), waits: slices.Clone(m.waits), wakeUps: slices.Clone(m.wakeUps),
		leases: maps.Clone(m.leases), deferred: maps.Clone(m.deferred), sizes: map[string]int{},
	}
}

// copies returns jobs that can be changed without changing those given, of which it leaves out any nil.
func copies(jobs []*job.Job) []*job.Job {
	made := make([]*job.Job, 0, len(jobs))
	for _, j := range jobs {
		if j != nil {
			own := *j
			own.State.Strands = slices.Clone(j.State.Strands)
			made = append(made, &own)
		}
	}
	return made
}
