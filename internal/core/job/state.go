package job

import (
	"cmp"
	"errors"
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// State is everything about a job that changes as it runs.
type State struct {
	Status Status `json:"status"`
	// Seq grows with each change, so that a report that comes twice or late is ignored.
	Seq int `json:"seq,omitzero"`
	// Round counts restarts. It is part of each effect's idempotency key.
	Round int `json:"round,omitzero"`
	// Left is set in a shared workflow for a job that moved to a workflow of its own.
	Left bool `json:"left,omitzero"`
	// Next names the step that the job will do next.
	Next string `json:"next,omitzero"`
	// Cursor is the interpreter's stack; the last frame is the innermost.
	Cursor []Frame `json:"cursor,omitempty"`
	// Tries is about the step at the cursor.
	Tries Tries `json:"tries,omitzero"`
	// Await is what a waiting job needs from its workflow, and Answer is what it got.
	Await  *Await  `json:"await,omitzero"`
	Answer *Answer `json:"answer,omitzero"`
	// Integration is set while the step at the cursor is part way through an integration.
	Integration *IntegrationState `json:"integration,omitzero"`
	// Integrated outlasts Integration, for a person to see.
	Integrated *IntegrationTotals `json:"integrated,omitzero"`
	// Consumed lists the correlated messages that the job has taken.
	Consumed []string `json:"consumed,omitempty"`
	// Outbox holds the calls that were queued since the last commit.
	Outbox []QueuedCall `json:"outbox,omitempty"`

	Steps  []StepRecord `json:"steps,omitempty"`
	Reply  *Reply       `json:"reply,omitzero"`
	Output value.Doc    `json:"output,omitzero"`
	Error  *Failure     `json:"error,omitzero"`
	Ended  time.Time    `json:"ended,omitzero"`
}

// Frame is a position in one list of steps: a service's, or the body of a for_each.
type Frame struct {
	Step int `json:"step,omitzero"`
	// Values holds the results of this list's steps that have an id.
	Values map[string]value.Doc `json:"values,omitempty"`
	// Last is the latest step's result, kept where it may become a for_each's item.
	Last value.Doc `json:"last,omitzero"`
	// Input is a called service's input.
	Input value.Doc `json:"input,omitzero"`
	// Item counts the items that a for_each has finished, and Results holds their results.
	Item    int         `json:"item,omitzero"`
	Results []value.Doc `json:"results,omitempty"`
	// Items is a for_each's list, kept only if evaluating it again could give another.
	Items value.Doc `json:"items,omitzero"`
	// Queued counts the calls in the Outbox that are from before this frame.
	Queued int `json:"queued,omitzero"`
}

// Tries is the record of a step's failed attempts.
type Tries struct {
	// Count is every failed attempt, and Used those since the job was last requeued.
	Count int `json:"count,omitzero"`
	Used  int `json:"used,omitzero"`
	// Since is the first failure of those Used, or when the job was first held.
	Since time.Time `json:"since,omitzero"`
	Next  time.Time `json:"next,omitzero"`
	// Held names the connector in whose backlog the job waits, until Next at the latest.
	Held string `json:"held,omitzero"`
	// Outage names the connector that was down at the last failure. Its return ends the wait for Next.
	Outage string `json:"outage,omitzero"`
	// Unanswered is set once an attempt has ended without an answer, so that it may have landed or may still be running.
	Unanswered bool `json:"unanswered,omitzero"`
	// Failures holds the latest few.
	Failures []Attempt `json:"failures,omitempty"`
}

// Attempt is one failed try of a step.
type Attempt struct {
	Number int       `json:"attempt"`
	Time   time.Time `json:"time"`
	Error  string    `json:"error"`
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

// Failure is why a step failed. It holds no secrets.
type Failure struct {
	Message string `json:"message"`
	Step    string `json:"step,omitzero"`
	// Cause is empty for a fault of the config or the hub, which on_error doesn't cover.
	Cause Cause `json:"cause,omitzero"`
	// Status and Body are from the response, if there was one.
	Status int       `json:"status,omitzero"`
	Body   value.Doc `json:"body,omitzero"`
}

func (f *Failure) Error() string { return f.Message }

// Cause says what kind of failure a step had.
type Cause string

// The causes.
const (
	Refused     Cause = "refused"     // the outside answered no
	TimedOut    Cause = "timeout"     // no answer or message came in time
	Unreachable Cause = "unreachable" // the connection couldn't be made, or was lost
	Erred       Cause = "error"       // a set or a script failed
)

// Fail gives an error a cause, unless it is nil or has one.
func Fail(cause Cause, err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Cause = cmp.Or(failure.Cause, cause)
	} else if err != nil {
		return &Failure{Message: err.Error(), Cause: cause}
	}
	return err
}
