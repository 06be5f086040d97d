package run

import "github.com/undercover/undercover/internal/core/job"

// grant starts the jobs that were waiting for it, and answers for those that weren't.
func (m *Machine) grant(g job.Grant) {
	for _, ids := range g.Sequences {
		var taken []*job.Job
		passable := true
		for _, id := range ids {
			j := m.Find(id)
			if j != nil && passable && j.State.Status == job.Queued && !j.State.Moved && !m.leased(j) && g.Number > j.Place.Grant {
				j.Place, m.leases[id] = job.Place{InQueue: true, Grant: g.Number, Holds: true}, 0 // dispatch gives the task's number
				taken = append(taken, j)
			} else if !m.decline(id, j, g.Number) {
				passable = false
			}
		}
		if len(taken) > 0 {
			taken[0].State.Settle()
			m.granted = append(m.granted, taken)
		}
	}
}

// decline answers a grant that came twice or late, and reports whether later jobs may pass this one.
func (m *Machine) decline(id string, j *job.Job, number int64) bool {
	if j == nil {
		m.notice.Done = append(m.notice.Done, id)
		return true
	}
	if !j.State.Moved {
		// The job holds the grant after all, and gives it up as soon as it has no use for it.
		j.Place = job.Place{InQueue: true, Grant: max(number, j.Place.Grant), Holds: true}
		// The answer has the grant's own number, which is the one that the queue knows.
		switch holder := (job.Holder{Job: id, Grant: number}); {
		case m.leased(j):
		case j.State.Status == job.Queued:
			j.Place.Holds, m.notice.Back = false, append(m.notice.Back, holder)
		case j.State.Status == job.Broken && m.Spec.Blocks(j) && !m.Shared():
			j.Place.Holds, m.notice.Stopped = false, append(m.notice.Stopped, holder)
		}
	}
	return j.State.Status.Ended()
}

// returnToQueue is for a job that its task didn't begin. One that needed no grant has met a pause, and now needs one.
func (m *Machine) returnToQueue(j *job.Job) {
	if !j.Place.InQueue {
		m.askQueue(j)
		return
	}
	j.Place.Holds = false
	m.notice.Back = append(m.notice.Back, job.Holder{Job: j.ID, Grant: j.Place.Grant})
}

// giveUpGrant tells the queue that a job has stopped.
func (m *Machine) giveUpGrant(j *job.Job) {
	switch blocks := j.State.Status == job.Broken && m.Spec.Blocks(j); {
	case blocks && j.Place.Holds:
		m.notice.Stopped = append(m.notice.Stopped, job.Holder{Job: j.ID, Grant: j.Place.Grant})
	case !blocks && j.Place.InQueue:
		m.notice.Done = append(m.notice.Done, j.ID)
		j.Place.InQueue = false
	}
	j.Place.Holds = false
}

func (m *Machine) askQueue(j *job.Job) {
	j.Place.InQueue = true
	m.notice.Tickets = append(m.notice.Tickets, m.ticket(j))
}

func (m *Machine) ticket(j *job.Job) job.Ticket {
	return job.Ticket{Job: j.ID, Lane: j.Lane, Own: !m.Shared(), Requeued: true}
}

// Reminder returns the tickets of the jobs that wait for a grant, in case the queue never got them.
func (m *Machine) Reminder() job.Notice {
	reminder := job.Notice{Reminder: true}
	for _, j := range m.Jobs {
		if j.State.Status == job.Queued && !j.State.Moved && !m.leased(j) {
			reminder.Tickets = append(reminder.Tickets, m.ticket(j))
		}
	}
	return reminder
}
