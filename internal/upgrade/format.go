package upgrade

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// oldRun is a job.Run whose jobs have one cursor each.
type oldRun struct {
	Version int       `json:"version"`
	Jobs    []*oldJob `json:"jobs"`
	Spec    job.Spec  `json:"spec"`
	Batch   string    `json:"batch,omitzero"`
	// Unsure is set while the Begin activity may have done more than it has told.
	Unsure bool `json:"unsure,omitzero"`
}

type oldJob struct {
	job.Job
	State oldState `json:"state"`
}

// oldState has in itself what is now in a strand.
type oldState struct {
	job.State
	Next        string                `json:"next,omitzero"`
	Cursor      []job.Frame           `json:"cursor,omitempty"`
	Tries       job.Tries             `json:"tries,omitzero"`
	Await       *job.Await            `json:"await,omitzero"`
	Answer      *job.Answer           `json:"answer,omitzero"`
	Integration *job.IntegrationState `json:"integration,omitzero"`
	Error       *job.Failure          `json:"error,omitzero"`
}

// turn is the input of the old activities.
type turn struct {
	Spec      job.Spec    `json:"spec"`
	Sequences [][]*oldJob `json:"lines"`
	Shared    bool        `json:"shared,omitzero"`
}

type progress []update

type update struct {
	Job     string   `json:"job"`
	State   oldState `json:"state"`
	Trimmed int      `json:"trimmed,omitzero"`
}

// whole returns the state of a checkpoint, with what that has left out of the cursor.
func (u update) whole(base []job.Frame) oldState {
	trimmed := job.Update{State: job.State{Strands: []job.Strand{{Cursor: u.State.Cursor}}}, Trimmed: []int{u.Trimmed}}
	u.State.Cursor = trimmed.Whole(job.Base{"": base}).Strands[0].Cursor
	return u.State
}

// current returns the run in today's format.
func (r *oldRun) current() *job.Run {
	now := &job.Run{Version: job.RunVersion, Spec: r.Spec, Batch: r.Batch, Interrupted: true}
	now.Spec.Plan = currentPlan(r.Spec.Plan)
	for _, old := range r.Jobs {
		j, s := old.Job, old.State
		j.State = s.State
		if s.Status != job.Done && !s.Moved {
			strand := job.Strand{
				Status: s.Status, Next: s.Next, Cursor: s.Cursor, Tries: s.Tries, Error: s.Error, Await: s.Await, Answer: s.Answer, Integration: s.Integration,
			}
			if s.Status == job.Queued {
				strand.Status = job.Running
			}
			j.State.Strands = []job.Strand{strand}
		}
		now.Jobs = append(now.Jobs, &j)
	}
	return now
}

func (r *oldRun) Shared() bool { return job.IsMember(r.Jobs[0].ID) && len(r.Jobs) > 1 }

func (r *oldRun) Find(id string) *oldJob {
	if i := slices.IndexFunc(r.Jobs, func(j *oldJob) bool { return j.ID == id }); i >= 0 {
		return r.Jobs[i]
	}
	return nil
}

func (r *oldRun) Join(jobs []*oldJob) {
	for _, j := range jobs {
		if j != nil && r.Shared() && j.ID == job.MemberID(job.Home(r.Jobs[0].ID), len(r.Jobs)) {
			r.Jobs = append(r.Jobs, j)
		}
	}
}

func (r *oldRun) Obey(j *oldJob, c job.Control, now time.Time) bool {
	s := &j.State
	if !s.Status.Allows(c.Action) {
		return false
	}
	resumed := job.Running
	if r.Spec.Ticketed && s.Status == job.Broken {
		resumed = job.Queued
	}
	if c.Tries.Count > s.Tries.Count {
		s.Tries = c.Tries
	}
	s.Seq++
	s.Tries.Next = time.Time{}
	switch c.Action {
	case job.Remove:
		s.Status, s.Ended, s.Cursor, s.Await = job.Removed, now, nil, nil
	case job.Restart:
		*s = oldState{State: job.State{Status: resumed, Seq: s.Seq, Round: s.Round + 1}, Next: c.Next}
		r.Spec.Plan, j.Input, j.Edited = c.Plan, c.Input, j.Edited || c.Edited
		if c.Raw != nil {
			j.Event.Raw = *c.Raw
		}
	case job.Requeue:
		if s.Status == job.Broken {
			s.Status, s.Error, s.Tries.Used, s.Tries.Since = resumed, nil, 0, time.Time{}
		}
	}
	return true
}
