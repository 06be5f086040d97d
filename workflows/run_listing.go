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
	if continued := workflow.GetInfo(ctx).ContinuedExecutionRunID != ""; stored.Shared() && !continued {
		l.summary.Jobs = len(stored.Jobs)
	} else if !stored.Shared() && continued {
		l.summary.Jobs = -1 // it has the memo of the run before, which only writing it again is sure to correct
	}
	return l
}

// publish keeps the listing in step with the jobs.
func (l *listing) publish(ctx workflow.Context, m *run.Machine) {
	state := &m.Jobs[0].State
	now := listing{status: state.Status}
	if m.Removing(m.Jobs[0]) {
		now.status = job.Removed
	}
	switch {
	case m.Shared() && m.Over():
		now = listing{job.Done, job.Summary{Jobs: len(m.Jobs)}}
	case m.Shared():
		now = listing{job.Sharing, l.summary}
	case state.Failure() != nil:
		now.summary.Error = state.Failure().Message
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
