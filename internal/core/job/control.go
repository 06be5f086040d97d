package job

import (
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// Action is what a person asks of a job.
type Action string

// The actions.
const (
	Requeue Action = "requeue" // go on from the failed step, now
	Restart Action = "restart" // begin again, on a new plan
	Remove  Action = "remove"
	Move    Action = "move" // leave a shared workflow, which has no room for a plan of the job's own
)

// Control is the signal that carries an Action.
type Control struct {
	Job    string `json:"job"`
	Action Action `json:"action"`
	// More names other jobs of the same workflow that are to take the action too.
	More []string `json:"more,omitempty"`
	// Tries is the lead strand's record so far, which a retrying activity holds and its workflow doesn't.
	Tries Tries `json:"tries,omitzero"`
	// The rest is for a restart. Edited is set if a person gave the Input.
	Edited bool      `json:"edited,omitzero"`
	Plan   value.Doc `json:"plan,omitzero"`
	Next   string    `json:"next,omitzero"`
	Input  value.Doc `json:"input,omitzero"`
	// Raw replaces the event's bytes, for steps that read those in place of the input.
	Raw *Raw `json:"raw,omitzero"`
}

// Allows reports whether a job with this status can take the action.
func (s Status) Allows(action Action) bool {
	switch action {
	case Requeue:
		return s == Broken || s == Retrying
	case Restart, Move:
		return s == Broken || s == Retrying || s == Waiting
	default:
		return !s.Ended()
	}
}

// Takes reports whether one of the run's jobs can take an action now. To restart, it must have a workflow of its own.
func (r *Run) Takes(j *Job, action Action) bool {
	if action == Move {
		return r.Shared() && j.State.Rests()
	}
	return j.State.Status.Allows(action) && (action != Restart || !r.Shared())
}

// Obey applies a control to one of the run's jobs, if that takes it, and reports whether it did.
func (r *Run) Obey(j *Job, c Control, now time.Time) bool {
	s := &j.State
	if !r.Takes(j, c.Action) {
		return false
	} else if c.Action == Move {
		s.Leaving = true
		return true
	}
	wasBroken := s.Status == Broken
	if lead := s.Lead(); c.Tries.Count > lead.Tries.Count {
		lead.Tries = c.Tries
	}
	for i := range s.Strands {
		s.Strands[i].obey(c.Action)
	}
	switch c.Action {
	case Remove:
		s.Status, s.Ended = Removed, now
	case Restart:
		*s = State{Seq: s.Seq, Round: s.Round + 1, Strands: NewState(c.Next).Strands}
		r.Spec.Plan, j.Input, j.Edited = c.Plan, c.Input, j.Edited || c.Edited
		if c.Raw != nil {
			j.Event.Raw = *c.Raw
		}
	case Requeue, Move:
	}
	s.Seq++
	s.Settle()
	if r.Spec.Ticketed && wasBroken && c.Action != Remove {
		s.Status = Queued
	}
	return true
}

func (s *Strand) obey(action Action) {
	s.Tries.Next = time.Time{}
	if action == Remove {
		s.Cursor, s.Await, s.Answer = nil, nil, nil
	} else if s.Status == Broken {
		s.Status, s.Error, s.Tries.Used, s.Tries.Since = Running, nil, 0, time.Time{}
	}
}
