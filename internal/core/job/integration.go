package job

import (
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// IntegrationState is how far the integration at a job's cursor has got.
type IntegrationState struct {
	Started time.Time `json:"started"`
	// Source, Target and Query are evaluated once, as their expressions may give another value later.
	Source string     `json:"source,omitzero"`
	Target string     `json:"target,omitzero"`
	Query  *Statement `json:"query,omitzero"`

	Checkpoint
	// Restarts counts the times that the checkpoint was of no use, and the run began again.
	Restarts int `json:"restarts,omitzero"`
	// Excused is the counts when the run last stopped for its failures. They don't stop it again.
	Excused Counts `json:"excused,omitzero"`
	Done    bool   `json:"done,omitzero"`
}

// Checkpoint says which records an integration's target holds for good.
type Checkpoint struct {
	Counts
	Position Position `json:"position,omitzero"`
	// Bytes is the length of the file so far, and Columns its header.
	Bytes   int64    `json:"bytes,omitzero"`
	Columns []string `json:"columns,omitempty"`
	// Drained is set once the source has no more, and all that is left is to finish the target.
	Drained bool `json:"drained,omitzero"`
}

// Counts tells what became of an integration's records.
type Counts struct {
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
}

// Total is the number of records.
func (c Counts) Total() int { return c.Succeeded + c.Failed }

// Position is a place in a source: past the rows with keys up to After, and then past Skip more.
type Position struct {
	After value.Doc `json:"after,omitzero"`
	Skip  int       `json:"skip,omitzero"`
	// Digest stands for the content of the skipped records, and shows whether they are still the same.
	Digest uint64 `json:"digest,omitzero,string"`
}

// IntegrationTotals adds up the integrations that a job has run, and names the latest.
type IntegrationTotals struct {
	Name string `json:"name"`
	Counts
	File    string    `json:"file,omitzero"`
	Started time.Time `json:"started"`
	// Updated is the time of the latest checkpoint.
	Updated time.Time `json:"updated"`
	// Done is set if the latest has reached its end.
	Done bool `json:"done,omitzero"`
}

// FailedRecordKey is the key of every failed record's job, which tells it from its run's other children.
const FailedRecordKey = "failed-record"

// RecordOrigin is the event of a failed record's job: what the record needs of its run to be tried again.
type RecordOrigin struct {
	Run string `json:"run"`
	// Number counts the run's records from 1, and Line is the record's line in a file.
	Number int `json:"number"`
	Line   int `json:"line,omitzero"`
	// Input is the run's, if the integration uses it.
	Input value.Doc `json:"input,omitzero"`
	// Doubtful is set if, by the look of the record's file, 1.234 may mean a thousand and more.
	Doubtful bool `json:"doubtful,omitzero"`
}

// FailedRecord is a record that becomes a broken job.
type FailedRecord struct {
	Origin  RecordOrigin
	Record  value.Doc
	Failure Failure
}
