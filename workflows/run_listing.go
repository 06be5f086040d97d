package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
)

// listing is what a Run's search attributes and memo say, which is all that a list of jobs sees of it.
type listing struct {
	status  job.Status
	summary job.Summary
}

func newListing(ctx workflow.Context, stored *job.Run) (l listing) {
	status, _ := workflow.GetTypedSearchAttributes(ctx).GetKeyword(job.StatusAttribute)
	l.status = job.Status(status)
	if workflow.GetInfo(ctx).ContinuedExecutionRunID != "" {
		l.summary.Jobs = -1 // it has the memo of the run before, which only writing it again is sure to correct
	} else if stored.Shared() {
		l.summary.Jobs = len(stored.Jobs)
	}
	return l
}

func statusOf(m *run.Machine, j *job.Job) job.Status {
	if m.Removing(j) {
		return job.Removed
	}
	return j.State.Status
}

func ownListing(m *run.Machine) (now listing) {
	now.status = statusOf(m, m.Jobs[0])
	if failure := m.Jobs[0].State.Failure(); failure != nil {
		now.summary.Error = failure.Message
	}
	return now
}

func (l *listing) sharedListing(m *run.Machine) (now listing) {
	now.summary.Jobs = len(m.Jobs)
	for _, j := range m.Jobs {
		if !j.State.Moved {
			now.summary.Tally.Add(statusOf(m, j))
		}
	}
	now.status = now.summary.Tally.Status()
	switch over := m.Over(); {
	case over && now.status == job.Sharing:
		now.status = job.Done
	case !over && now.status == job.Sharing && l.status == job.Sharing && l.summary.Jobs > 0:
		now.summary = l.summary // jobs that join aren't worth a write
	}
	return now
}

// publish keeps the listing in step with the jobs.
func (l *listing) publish(ctx workflow.Context, m *run.Machine) {
	now := ownListing(m)
	if m.Shared() {
		now = l.sharedListing(m)
	}
	// These fail only on a value that can't be encoded.
	if now.status != l.status {
		_ = workflow.UpsertTypedSearchAttributes(ctx, job.StatusAttribute.ValueSet(string(now.status)))
	}
	if now.summary != l.summary {
		_ = workflow.UpsertMemo(ctx, map[string]any{job.SummaryMemo: job.Pack(now.summary)})
	}
	*l = now
}
