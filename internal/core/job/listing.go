package job

import (
	"slices"
)

// Sharing is the status attribute of a shared workflow, as its jobs' statuses differ. It is followed
// by those of Counted that any of them has. A workflow whose jobs are all done has Done instead.
const Sharing Status = "shared"

// Counted lists the statuses whose jobs a shared workflow counts in its Summary.
var Counted = [...]Status{Retrying, Waiting, Removed}

// SummaryMemo is the memo field that holds a Run's Summary, or a Queue's QueueSummary.
const SummaryMemo = "undercover"

// Summary is what listing needs from a Run beyond its search attributes.
type Summary struct {
	// Jobs is set for a shared workflow. While its Tally is empty, more may have joined.
	Jobs  int    `json:"jobs,omitzero"`
	Tally Tally  `json:"tally,omitzero"`
	Error string `json:"error,omitzero"`
}

// MayHave reports whether a shared workflow may have a job with a status, or with any if that is empty.
func (s Summary) MayHave(status Status) bool {
	if count, counted := s.Tally.Of(status); counted {
		return count > 0
	}
	others := s.Jobs
	for _, count := range s.Tally {
		others -= count
	}
	return others > 0 || status == ""
}

// Tally has a number of jobs for each status of Counted.
type Tally [len(Counted)]int

// Add counts a job.
func (t *Tally) Add(status Status) {
	if i := slices.Index(Counted[:], status); i >= 0 {
		t[i]++
	}
}

// Of returns the count for a status, and whether that is one of Counted.
func (t Tally) Of(status Status) (count int, counted bool) {
	if i := slices.Index(Counted[:], status); i >= 0 {
		return t[i], true
	}
	return 0, false
}

// Status is the status attribute of a shared workflow with these counts.
func (t Tally) Status() Status {
	attribute := Sharing
	for i, count := range t {
		if count > 0 {
			attribute += " " + Counted[i]
		}
	}
	return attribute
}

// SharedStatuses lists the status attributes, but for Done, of the shared workflows that may have a job with a status.
func SharedStatuses(with Status) (attributes []Status) {
	for set := range 1 << len(Counted) {
		var tally Tally
		for i := range tally {
			tally[i] = set >> i & 1
		}
		if count, counted := tally.Of(with); count > 0 || !counted && with != Broken {
			attributes = append(attributes, tally.Status())
		}
	}
	return attributes
}
