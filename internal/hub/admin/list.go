package admin

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Filter picks jobs. Empty fields match all.
type Filter struct {
	Status                               job.Status
	Agent, Queue, Connector, Parent, Key string
	// Since leaves out jobs that were accepted earlier.
	Since time.Time
	// Limit is the most jobs on a page: 100 by default, and 1,000 at most.
	Limit int
	// Next is from the page before.
	Next string
}

// JobPage is a part of a list of jobs.
type JobPage struct {
	Jobs []JobSummary `json:"jobs"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

// Jobs lists jobs: those that haven't ended or have only just, then the rest, each newest first. The list
// follows changes by a moment. Later pages have no job that an earlier one had, and none that is newer than the first.
func (ad *Admin) Jobs(ctx context.Context, filter Filter) (JobPage, error) {
	query, err := ad.query(filter)
	if err != nil {
		return JobPage{}, err
	}
	l := ad.lister(filter, query)
	if data, err := base64.RawURLEncoding.DecodeString(filter.Next); filter.Next != "" && (err != nil || job.Unmarshal(data, &l.at) != nil || !l.at.valid()) {
		return JobPage{}, refusal.New(refusal.Unreadable, "`next` isn't one that an earlier page gave.")
	}
	if l.at.Workflow != "" {
		err = l.members(ctx, l.at.Workflow, "", l.at.Index)
	} else if l.at.Time.IsZero() && !l.at.Closed {
		l.jobs, err = ad.sharingWithKey(ctx, filter)
		l.jobs = l.jobs[min(l.at.Keyed, len(l.jobs)):]
		l.jobs = l.jobs[:min(len(l.jobs), l.limit)]
		l.at.Keyed += len(l.jobs)
	}
	if err == nil {
		err = l.fill(ctx)
	}
	page := JobPage{Jobs: l.jobs}
	if !l.at.Done || l.at.Workflow != "" {
		page.Next = base64.RawURLEncoding.EncodeToString(job.Marshal(l.at))
	}
	return page, err
}

// lister fills one page of jobs from rows of workflows.
type lister struct {
	rows
	filter Filter
	limit  int
	jobs   []JobSummary
}

func (ad *Admin) lister(filter Filter, query string) *lister {
	return &lister{rows: ad.rows(query, filter), filter: filter, limit: min(cmp.Or(max(filter.Limit, 0), defaultLimit), maxLimit)}
}

func (l *lister) room() int { return l.limit - len(l.jobs) }

func (l *lister) fill(ctx context.Context) error {
	for l.room() > 0 {
		row, err := l.next(ctx, l.room())
		if row != nil {
			err = l.add(ctx, row)
		}
		if row == nil || err != nil {
			return err
		}
	}
	return nil
}

func (ad *Admin) summary(row *workflowpb.WorkflowExecutionInfo) job.Summary {
	summary, _ := store.Memo[job.Summary](ad.store, row.GetMemo()) // without it, a row is listed as one job
	return summary
}

func (l *lister) add(ctx context.Context, row *workflowpb.WorkflowExecutionInfo) error {
	id, summary, attributes := row.GetExecution().GetWorkflowId(), l.summary(row), row.GetSearchAttributes()
	if terminated := row.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED; summary.Jobs > 0 && !terminated && !summary.MayHave(l.filter.Status) {
		return nil
	} else if summary.Jobs > 0 {
		return l.members(ctx, id, row.GetExecution().GetRunId(), job.SharedJobs)
	}
	j := JobSummary{
		ID: id, WorkflowID: id, Accepted: row.GetStartTime().AsTime(), Status: job.Status(store.Keyword(attributes, job.StatusAttribute)),
		Agent: store.Keyword(attributes, job.AgentAttribute), Queue: store.Keyword(attributes, job.QueueAttribute),
		Connector: store.Keyword(attributes, job.ConnectorAttribute), Parent: store.Keyword(attributes, job.ParentAttribute),
		Key: cmp.Or(l.filter.Key, store.Keyword(attributes, job.KeyAttribute)),
	}
	if row.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		j.Ended = row.GetCloseTime().AsTime()
		if !j.Status.Ended() {
			j.Status = job.Removed
		}
	}
	if summary.Error != "" {
		j.Error = &job.Failure{Message: summary.Error}
	}
	l.jobs = append(l.jobs, j)
	return nil
}

// members lists a shared workflow's jobs below an index, newest first.
func (l *lister) members(ctx context.Context, workflow, runID string, below int) error {
	l.at.Workflow = ""
	record, err := l.store.Read(ctx, workflow)
	// A run that has given way to another stands for that one, if it is too new for the list.
	if errors.Is(err, store.ErrNoJob) || err == nil && runID != "" && record.RunID != runID && !record.Started.After(l.at.Began) {
		return nil
	} else if err != nil {
		return err
	}
	for i, j := range slices.Backward(record.Run.Jobs[:min(below, len(record.Run.Jobs))]) {
		summary, err := l.member(ctx, record, j)
		if err != nil {
			return err
		} else if summary == nil || !(Filter{Status: l.filter.Status, Parent: l.filter.Parent}).matches(*summary) {
			continue
		}
		if l.room() <= 0 {
			l.at.Workflow, l.at.Index = workflow, i+1
			break
		}
		l.jobs = append(l.jobs, *summary)
	}
	return nil
}

// member returns nil for a job that has moved, and is listed by its own workflow: unless that is too new for the list.
func (l *lister) member(ctx context.Context, record *store.Record, j *job.Job) (*JobSummary, error) {
	if j.State.Moved {
		if !j.State.Ended.After(l.at.Began) {
			return nil, nil
		}
		var err error
		if record, j, err = l.store.Find(ctx, j.ID); errors.Is(err, store.ErrNoJob) {
			return nil, nil
		} else if err != nil || !record.Started.After(l.at.Began) {
			return nil, err
		}
	}
	return new(summarize(record.Run, j)), nil
}
