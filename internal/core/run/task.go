package run

import (
	"slices"

	"github.com/undercover/undercover/internal/core/job"
)

// sharedStateBytes is the room for the states of all the jobs in a shared workflow.
const sharedStateBytes = 1000 << 10

const refusedMessage = "Temporal refused to store the step's result, which is larger than its limit on payloads. The step may have landed"

// task is an Execute that hasn't finished.
type task struct {
	number int
	// room is what it may let its jobs' states grow to.
	room int
}

// leased reports whether a task has the job, or is about to.
func (m *Machine) leased(j *job.Job) bool {
	_, leased := m.leases[j.ID]
	return leased
}

// execute leases jobs to a new task.
func (m *Machine) execute(sequences [][]*job.Job) {
	m.numbered++
	command := Execute{Task: job.Task{Number: m.numbered, Spec: m.Spec, Sequences: sequences, Shared: m.Shared(), Interrupted: m.Interrupted}}
	jobs := slices.Concat(sequences...)
	for _, j := range jobs {
		m.leases[j.ID] = command.Number
	}
	switch state := &jobs[0].State; {
	case command.Shared:
		command.Room = m.room(jobs)
	case !m.Interrupted:
		command.Local = state.Seq == 0 && !m.Spec.Ticketed
		command.Backlog, command.Until = state.Lead().Tries.Backlog, state.Lead().Tries.Next
	}
	m.Interrupted = false
	m.tasks, m.commands = append(m.tasks, task{command.Number, command.Room}), append(m.commands, command)
}

// room is how large some jobs' states may grow, so that all of a shared workflow's fit in a payload:
// what they have, and their share of what is free.
func (m *Machine) room(jobs []*job.Job) int {
	free, sharing := m.Spec.Limit.Scale(sharedStateBytes), len(jobs)
	for _, t := range m.tasks {
		free -= t.room
	}
	for _, j := range m.Jobs {
		free -= m.stateBytes(j)
		if !m.leased(j) && !j.State.Moved && !j.State.Status.Ended() {
			sharing++
		}
	}
	room := max(free, 0) * len(jobs) / sharing
	for _, j := range jobs {
		room += m.stateBytes(j)
	}
	return room
}

func (m *Machine) stateBytes(j *job.Job) int {
	if _, known := m.sizes[j.ID]; !known && j.State.Seq > 0 {
		m.sizes[j.ID] = len(job.Marshal(j.State))
	}
	return m.sizes[j.ID]
}

// current reports whether an update is from the task that has the job, which may be nil.
func (m *Machine) current(j *job.Job, u job.Update) bool {
	return j != nil && m.leased(j) && m.leases[j.ID] == u.Task && u.State.Seq > j.State.Seq
}

func (m *Machine) update(progress job.Progress) {
	for _, u := range progress {
		if j := m.Find(u.Job); m.current(j, u) {
			j.State = u.State
			j.State.Strands = slices.Clone(u.State.Strands) // the event may be applied to a preview too
			m.release(j)
		}
	}
}

func (m *Machine) finish(f Finished) {
	m.update(f.Progress)
	m.tasks = slices.DeleteFunc(m.tasks, func(t task) bool { return t.number == f.Task })
	for _, j := range m.Jobs {
		if !m.leased(j) || m.leases[j.ID] != f.Task {
			continue
		}
		// To run it again would only repeat its step, and meet the same refusal.
		if f.Refused && !j.State.Status.Stopped() && j.State.Status != job.Queued {
			j.State.Break(refusedMessage)
		}
		j.State.Seq++
		m.release(j)
	}
}

// release takes a job back from its task, and applies what has come for it meanwhile.
func (m *Machine) release(j *job.Job) {
	delete(m.leases, j.ID)
	delete(m.sizes, j.ID)
	if j.State.Status == job.Queued {
		m.returnToQueue(j)
	}
	m.reviewWaits(j)
	if d, ok := m.deferred[j.ID]; ok {
		delete(m.deferred, j.ID)
		m.obeyLate(j, d)
	}
}

// interrupt asks for a job back that its task is only holding until the next attempt.
func (m *Machine) interrupt(j *job.Job) {
	if !m.Shared() && j.State.Status == job.Retrying {
		m.commands = append(m.commands, Interrupt{m.leases[j.ID]})
	}
}
