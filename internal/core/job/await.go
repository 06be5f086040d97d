package job

import (
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// Await is something that only a workflow can wait for. With no other field set, it is the time.
type Await struct {
	// Until is when a sleep ends or a wait times out; zero is never.
	Until    time.Time `json:"until,omitzero"`
	Message  *Wanted   `json:"message,omitzero"`
	Activity *Target   `json:"activity,omitzero"`
	Workflow *Target   `json:"workflow,omitzero"`
	// Backlog names a connector, for a place in its backlog. The answer's Value is true if the connector is up.
	Backlog string `json:"backlog,omitzero"`
}

// IsSleep reports whether it is only for a time.
func (a *Await) IsSleep() bool { return *a == Await{Until: a.Until} }

// Answer is how an Await ended.
type Answer struct {
	Value value.Doc `json:"value,omitzero"`
	// Message is the id of the correlated message that Value came from.
	Message  string `json:"message,omitzero"`
	TimedOut bool   `json:"timed_out,omitzero"`
	Error    string `json:"error,omitzero"`
	// Unkept marks an Error about a result that came, and that the job can't read or has no room for.
	Unkept bool `json:"unkept,omitzero"`
}

// Failure is the step's failure, for an answer that has an Error.
func (a *Answer) Failure() *Failure {
	switch {
	case a.Unkept:
		return &Failure{Message: a.Error}
	case a.TimedOut:
		return &Failure{Message: a.Error, Cause: TimedOut}
	}
	return &Failure{Message: a.Error, Cause: Refused}
}

// Target is the user's own activity, workflow or signal.
type Target struct {
	Name       string      `json:"name"`
	TaskQueue  string      `json:"task_queue,omitzero"`
	WorkflowID string      `json:"workflow_id,omitzero"`
	Args       []value.Doc `json:"args,omitempty"`
	// Unique is set when the hub made WorkflowID, so that it can never mean a later workflow.
	Unique bool `json:"unique,omitzero"`
	// Timeout limits one attempt of an activity, and Retry paces its attempts.
	Timeout Duration `json:"timeout,omitzero"`
	Retry   Backoff  `json:"retry,omitzero"`
}

// Backoff is a retry policy with its defaults filled in. Zero Attempts is no limit.
type Backoff struct {
	Delay    Duration `json:"delay"`
	Factor   float64  `json:"factor"`
	MaxDelay Duration `json:"max_delay"`
	For      Duration `json:"for"`
	Attempts int      `json:"attempts,omitzero"`
}
