package job

import (
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// State is everything about a job that changes as it runs.
type State struct {
	// Status follows from the strands, unless the job is queued or has ended: see Settle.
	Status Status `json:"status"`
	// Seq grows with each change, so that a report that comes twice or late is ignored.
	Seq int `json:"seq,omitzero"`
	// Round counts restarts. It is part of each effect's idempotency key.
	Round int `json:"round,omitzero"`
	// Moved is set in a shared workflow for a job that has moved to a workflow of its own; Ended is then when.
	// Leaving is set from when a person has asked for that.
	Moved   bool `json:"left,omitzero"`
	Leaving bool `json:"leaving,omitzero"`
	// Strands are the places in its steps that the job is at. A job that is done has none.
	Strands []Strand `json:"strands,omitempty"`

	// Integrated adds up the integrations that it has run, for a person to see.
	Integrated *IntegrationTotals `json:"integrated,omitzero"`
	// Consumed lists the correlated messages that the job has taken.
	Consumed []string `json:"consumed,omitempty"`
	// Outbox holds the calls that were queued since the last commit.
	Outbox []QueuedCall `json:"outbox,omitempty"`

	Steps  []StepRecord `json:"steps,omitempty"`
	Reply  *Reply       `json:"reply,omitzero"`
	Output value.Doc    `json:"output,omitzero"`
	Ended  time.Time    `json:"ended,omitzero"`
}

// StepStatus says how a step ended.
type StepStatus string

// The ways that a step ends. A step that failed let the job go on, by on_error.
const (
	StepDone    StepStatus = "done"
	StepSkipped StepStatus = "skipped"
	StepFailed  StepStatus = "failed"
)

// StepRecord tells a person what became of one step. A step in a loop has one record for all its runs.
type StepRecord struct {
	Path     string     `json:"path"`
	Step     string     `json:"step"`
	Status   StepStatus `json:"status"`
	Attempts int        `json:"attempts,omitzero"`
	Runs     int        `json:"runs,omitzero"`
	// Result is a few words, such as a response's status.
	Result   string    `json:"result,omitzero"`
	Failures []Attempt `json:"failures,omitempty"`
}

// Reply is an answer for the sender.
type Reply struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    value.Doc         `json:"body,omitzero"`
}
