package run

import (
	"cmp"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Batch is the events that a workflow learns of at once.
type Batch struct {
	Events []Event
	Now    time.Time
	// Draining asks for no new work, so that the workflow can continue as new.
	Draining bool
}

// Event is something that has happened to a Run.
type Event interface {
	// rank orders the events of a batch. A workflow can't tell in which order those of different kinds came.
	rank() (kind, within int)
}

type (
	// Joined brings more jobs to a shared workflow.
	Joined struct{ Jobs []*job.Job }
	// Reported releases some of a task's jobs before its end.
	Reported struct{ Progress job.Progress }
	// Finished is a task's end. A job that Progress leaves out is as the task got it.
	Finished struct {
		Task     int
		Progress job.Progress
		// Refused is set if Temporal wouldn't store what the task had done.
		Refused bool
	}
	// Answered ends a wait.
	Answered struct {
		Wait   int        `json:"wait"`
		Answer job.Answer `json:"answer"`
	}
	// Controlled is a person's request.
	Controlled struct{ job.Control }
	// Granted is the queue's leave to run.
	Granted struct{ job.Grant }
	// Cancelled is a request to cancel the workflow, which removes its jobs.
	Cancelled struct{}
)

func (Joined) rank() (int, int)     { return 0, 0 }
func (Cancelled) rank() (int, int)  { return 1, 0 }
func (Reported) rank() (int, int)   { return 2, 0 }
func (f Finished) rank() (int, int) { return 3, f.Task }
func (Answered) rank() (int, int)   { return 4, 0 }
func (Granted) rank() (int, int)    { return 6, 0 }

// A removal stands even if the job's end crosses it. Any other control answers news that may be in the same batch.
func (c Controlled) rank() (int, int) {
	if c.Action == job.Remove {
		return 1, 1
	}
	return 5, 0
}

func byRank(a, b Event) int {
	aKind, aWithin := a.rank()
	bKind, bWithin := b.rank()
	return cmp.Or(cmp.Compare(aKind, bKind), cmp.Compare(aWithin, bWithin))
}

// Signals names those that carry an event.
var Signals = []string{job.JoinSignal, job.ProgressSignal, job.ControlSignal, job.GrantSignal}

// FromSignal returns a signal's event, or nil for one that has none or can't be read, as someone may send by hand.
func FromSignal(name string, payload job.Payload) Event {
	var event Event
	var err error
	switch name {
	case job.JoinSignal:
		event, err = read(payload, func(jobs []*job.Job) Event { return Joined{jobs} })
	case job.ProgressSignal:
		event, err = read(payload, func(progress job.Progress) Event { return Reported{progress} })
	case job.ControlSignal:
		event, err = read(payload, func(control job.Control) Event { return Controlled{control} })
	case job.GrantSignal:
		event, err = read(payload, func(grant job.Grant) Event { return Granted{grant} })
	}
	if err != nil {
		return nil
	}
	return event
}

func read[T any](payload job.Payload, wrap func(T) Event) (Event, error) {
	v, err := job.Unpack[T](payload)
	return wrap(v), err
}
