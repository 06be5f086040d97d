package run

import (
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// deferral is a control that waits for its job's step in flight.
type deferral struct {
	job.Control
	came time.Time
}

func (m *Machine) controlEach(c job.Control) {
	ids := append([]string{c.Job}, c.More...)
	for _, id := range ids {
		c.Job, c.More = id, nil
		m.control(c)
	}
}

// control applies a person's request, or keeps it until the job's task has released it.
func (m *Machine) control(c job.Control) {
	switch j := m.Find(c.Job); {
	case j == nil:
	case !m.leased(j):
		m.obey(j, c, m.now)
	// A removal stands, and nothing is lost to a mere requeue.
	case j.State.Status.Allows(c.Action) && m.deferred[j.ID].Action != job.Remove && (c.Action != job.Requeue || m.deferred[j.ID].Action == ""):
		m.deferred[j.ID] = deferral{c, m.now}
		m.interrupt(j)
	}
}

// Removing reports whether a job is removed but for its step in flight.
func (m *Machine) Removing(j *job.Job) bool { return m.deferred[j.ID].Action == job.Remove }

func (m *Machine) obeyLate(j *job.Job, d deferral) {
	// The person was told that the job is removed, so that holds even if its last step got through.
	if d.Action == job.Remove && j.State.Status == job.Done && !j.State.Moved {
		j.State.Status = job.Running
	}
	m.obey(j, d.Control, d.came)
}

func (m *Machine) obey(j *job.Job, c job.Control, at time.Time) {
	if j.State.Moved {
		m.commands = append(m.commands, Forward{c})
		return
	}
	wasBroken := j.State.Status == job.Broken
	if !m.Takes(j, c.Action) {
		return
	} else if wasBroken {
		m.giveUpGrant(j)
	}
	m.Obey(j, c, at)
	delete(m.sizes, j.ID)
	m.reviewWaits(j)
	if wasBroken && j.State.Status == job.Queued {
		m.askQueue(j)
	}
}

func (m *Machine) removeAll() {
	for _, j := range m.Jobs {
		if !j.State.Moved {
			m.control(job.Control{Job: j.ID, Action: job.Remove})
		}
	}
}
