package job

import (
	"cmp"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// Strand is one place in a job's steps. Each runs, retries and waits by itself.
type Strand struct {
	// Branch tells it from the job's other strands. It is empty for the first.
	Branch string `json:"branch,omitzero"`
	// Status is running, retrying, waiting or broken.
	Status Status `json:"status"`
	// Next names the step that it will do next.
	Next string `json:"next,omitzero"`
	// Cursor is the interpreter's stack; the last frame is the innermost.
	Cursor []Frame `json:"cursor,omitempty"`
	// Tries and Error are about the step at the cursor.
	Tries Tries    `json:"tries,omitzero"`
	Error *Failure `json:"error,omitzero"`
	// Await is what a waiting strand needs from its workflow, and Answer is what it got.
	Await  *Await  `json:"await,omitzero"`
	Answer *Answer `json:"answer,omitzero"`
	// Integration is set while the step at the cursor is part way through an integration.
	Integration *IntegrationState `json:"integration,omitzero"`
}

// NewState is that of a job which has yet to do its first step.
func NewState(first string) State {
	return State{Status: Running, Strands: []Strand{{Status: Running, Next: first}}}
}

// BrokenState is that of a job which is broken from the start, after so many attempts elsewhere.
func BrokenState(failure *Failure, attempts int) State {
	return State{Status: Broken, Strands: []Strand{{Status: Broken, Next: failure.Step, Error: failure, Tries: Tries{Count: attempts}}}}
}

// precedence orders strands by which of them gives the job its status.
var precedence = []Status{Broken, Running, Retrying, Waiting}

// Lead returns the strand that gives the job its status; of retrying ones, that is the first to try
// again. For a job that has none, it is an empty one.
func (s *State) Lead() *Strand {
	if len(s.Strands) == 0 {
		return &Strand{}
	}
	lead := &s.Strands[0]
	for i := range s.Strands[1:] {
		other := &s.Strands[i+1]
		order := cmp.Compare(slices.Index(precedence, other.Status), slices.Index(precedence, lead.Status))
		if order < 0 || order == 0 && other.Tries.Next.Before(lead.Tries.Next) {
			lead = other
		}
	}
	return lead
}

// Strand returns that of a branch, or nil.
func (s *State) Strand(branch string) *Strand {
	if i := slices.IndexFunc(s.Strands, func(strand Strand) bool { return strand.Branch == branch }); i >= 0 {
		return &s.Strands[i]
	}
	return nil
}

// Settle gives a job that hasn't ended the status of its lead strand.
func (s *State) Settle() {
	if !s.Status.Ended() {
		s.Status = s.Lead().Status
	}
}

// Failure returns why the job is broken or retrying, or was when it was removed. It may be nil.
func (s *State) Failure() *Failure { return s.Lead().Error }

// Begun reports whether any step has been started since the job was accepted or restarted.
func (s *State) Begun() bool { return len(s.Strands) != 1 || s.Strands[0].Cursor != nil }

// Smooth reports whether the job has nothing to wait for and no failure.
func (s *State) Smooth() bool {
	return s.Status == Running && !slices.ContainsFunc(s.Strands, func(strand Strand) bool { return strand.Status != Running })
}

// Rests reports whether the job only sleeps or waits to retry, which it can do in a shared workflow.
func (s *State) Rests() bool {
	return (s.Status == Retrying || s.Status == Waiting) && !s.Leaving &&
		!slices.ContainsFunc(s.Strands, func(strand Strand) bool { return strand.Status == Waiting && !strand.Await.IsSleep() })
}

// Resolve ends a strand's wait.
func (s *State) Resolve(branch string, answer Answer) {
	strand := s.Strand(branch)
	strand.Status, strand.Answer = Running, &answer
	s.Seq++
	if s.Status != Queued {
		s.Settle()
	}
}

// Break breaks the job at its lead strand, for a cause outside its steps.
func (s *State) Break(message string) {
	lead := s.Lead()
	s.Status, lead.Status, lead.Error = Broken, Broken, &Failure{Message: message, Step: lead.Next}
	s.Seq++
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
	// Since is the first failure of those Used, or when the job first joined a backlog.
	Since time.Time `json:"since,omitzero"`
	Next  time.Time `json:"next,omitzero"`
	// Backlog names the connector in whose backlog the job waits, until Next at the latest.
	Backlog string `json:"held,omitzero"`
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
