package admin

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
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

	listing bool
}

// JobPage is a part of a list of jobs.
type JobPage struct {
	Jobs []JobSummary `json:"jobs"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

// cursor is a place in a list of workflows, or inside a shared one.
type cursor struct {
	Token []byte `json:"t,omitzero"`
	// Begun is set after the first page, when no Token means the end.
	Begun bool `json:"b,omitzero"`
	// Workflow has jobs left, from the one before Index down.
	Workflow string `json:"w,omitzero"`
	Index    int    `json:"i,omitzero"`
	// Keyed counts the jobs from the table of keys that have been listed. They come first.
	Keyed int `json:"k,omitzero"`
}

func (c *cursor) ended() bool { return c.Begun && len(c.Token) == 0 && c.Workflow == "" }

// Jobs lists jobs: those that haven't ended, then the rest, each newest first. The list follows
// changes by a moment.
func (ad *Admin) Jobs(ctx context.Context, filter Filter) (JobPage, error) {
	filter.listing = true
	query, err := ad.query(filter)
	if err != nil {
		return JobPage{}, err
	}
	var at cursor
	if data, err := base64.RawURLEncoding.DecodeString(filter.Next); filter.Next != "" && (err != nil || job.Unmarshal(data, &at) != nil) {
		return JobPage{}, errBadNext
	}
	l := &lister{Admin: ad, filter: filter, limit: min(cmp.Or(max(filter.Limit, 0), defaultLimit), maxLimit), at: at}
	if at.Workflow != "" {
		err = l.members(ctx, at.Workflow, "", at.Index)
	} else if !at.Begun {
		l.jobs, err = ad.sharingWithKey(ctx, filter)
		l.jobs = l.jobs[min(max(at.Keyed, 0), len(l.jobs)):]
		l.jobs = l.jobs[:min(len(l.jobs), l.limit)]
		l.at.Keyed += len(l.jobs)
	}
	for err == nil && l.room() > 0 && !l.at.ended() {
		err = l.more(ctx, query)
	}
	page := JobPage{Jobs: l.jobs}
	if !l.at.ended() {
		page.Next = base64.RawURLEncoding.EncodeToString(job.Marshal(l.at))
	}
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid && filter.Next != "" {
		err = errBadNext
	}
	return page, err
}

var errBadNext = refusal.New(refusal.Unreadable, "`next` isn't one that an earlier page gave.")

// Count counts the jobs that are retrying, waiting or broken, by the filter's status. Each of those
// has a workflow of its own; for another status, it counts a shared workflow as one.
func (ad *Admin) Count(ctx context.Context, filter Filter) (int, error) {
	query, err := ad.query(filter)
	if err != nil {
		return 0, err
	}
	keyed, err := ad.sharingWithKey(ctx, filter)
	if err != nil {
		return 0, err
	}
	response, err := ad.store.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	return len(keyed) + int(response.GetCount()), err
}

func (ad *Admin) query(f Filter) (string, error) {
	terms := []string{fmt.Sprintf("WorkflowType = '%s'", job.RunWorkflow), ad.ofThisHub()}
	for _, term := range []struct {
		key  interface{ GetName() string }
		text string
	}{
		{job.AgentAttribute, f.Agent}, {job.QueueAttribute, f.Queue}, {job.ConnectorAttribute, f.Connector},
		{job.ParentAttribute, f.Parent}, {job.KeyAttribute, f.Key},
	} {
		if term.text != "" {
			terms = append(terms, fmt.Sprintf("%s = '%s'", term.key.GetName(), job.Keyword(term.text)))
		}
	}
	if since := f.Since.UTC().Format(time.RFC3339Nano); f.listing && !f.Since.IsZero() {
		// Lists are in the order of CloseTime, so a row that closed earlier tells the lister to stop.
		// Without one, the store would look through every older job for more.
		terms = append(terms, fmt.Sprintf("(StartTime >= '%[1]s' OR CloseTime < '%[1]s')", since))
	} else if !f.Since.IsZero() {
		terms = append(terms, fmt.Sprintf("StartTime >= '%s'", since))
	}
	status := job.StatusAttribute.GetName()
	switch f.Status {
	case "":
		terms = append(terms, "ExecutionStatus != 'ContinuedAsNew'")
	case job.Queued, job.Running:
		terms = append(terms, fmt.Sprintf("%s IN ('%s', '%s') AND ExecutionStatus = 'Running'", status, f.Status, job.Sharing))
	case job.Retrying, job.Waiting, job.Broken:
		terms = append(terms, fmt.Sprintf("%s = '%s' AND ExecutionStatus = 'Running'", status, f.Status))
	case job.Done:
		terms = append(terms, fmt.Sprintf("%s IN ('done', '%s') AND ExecutionStatus != 'ContinuedAsNew'", status, job.Sharing))
	case job.Removed:
		terms = append(terms, fmt.Sprintf("(%s = 'removed' OR ExecutionStatus = 'Terminated')", status))
	default:
		return "", refusal.New(refusal.Unreadable, "There is no status %q.%s", f.Status, suggest.Hint(string(f.Status), statusNames()))
	}
	return strings.Join(terms, " AND "), nil
}

// ofThisHub is the term that leaves out the jobs of other hubs in the namespace.
func (ad *Admin) ofThisHub() string {
	return fmt.Sprintf("(TaskQueue = '%s' OR %s)", string(ad.store.Hub), ad.onSyncTaskQueue())
}

func statusNames() (names []string) {
	for _, status := range job.Statuses {
		names = append(names, string(status))
	}
	return names
}

// lister fills one page of jobs from pages of workflows.
type lister struct {
	*Admin
	filter Filter
	limit  int
	at     cursor
	jobs   []JobSummary
}

func (l *lister) room() int { return l.limit - len(l.jobs) }

// more takes the next workflows. It asks for so few that only the last can have jobs left over.
func (l *lister) more(ctx context.Context, query string) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query, NextPageToken: l.at.Token, PageSize: int32(l.room())}
	for {
		response, err := l.store.Client.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		rows, needed, jobs := response.GetExecutions(), 0, 0
		for ; needed < len(rows) && jobs < l.room(); needed++ {
			jobs += l.mostJobs(rows[needed])
		}
		if needed < len(rows) {
			request.PageSize = int32(needed)
			continue
		}
		l.at = cursor{Token: response.GetNextPageToken(), Begun: true}
		for _, row := range rows {
			if closed := row.GetCloseTime(); closed != nil && closed.AsTime().Before(l.filter.Since) {
				l.at.Token = nil
				break
			}
			if err := l.add(ctx, row); err != nil {
				return err
			}
		}
		return nil
	}
}

// mostJobs is how many jobs a workflow may have. More can join a shared one until it ends.
func (l *lister) mostJobs(row *workflowpb.WorkflowExecutionInfo) int {
	if job.Status(store.Keyword(row.GetSearchAttributes(), job.StatusAttribute)) == job.Sharing {
		return job.SharedJobs
	}
	return max(1, l.summary(row).Jobs)
}

func (l *lister) summary(row *workflowpb.WorkflowExecutionInfo) job.Summary {
	summary, _ := store.Memo[job.Summary](l.store, row.GetMemo()) // without it, a row is listed as one job
	return summary
}

func (l *lister) add(ctx context.Context, row *workflowpb.WorkflowExecutionInfo) error {
	id, summary, attributes := row.GetExecution().GetWorkflowId(), l.summary(row), row.GetSearchAttributes()
	if summary.Jobs > 0 {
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

// members lists a shared workflow's jobs below an index, newest first. Those that left are listed by their own.
func (l *lister) members(ctx context.Context, workflow, runID string, below int) error {
	l.at.Workflow = ""
	record, err := l.store.Read(ctx, workflow)
	if errors.Is(err, store.ErrNoJob) || err == nil && runID != "" && record.RunID != runID {
		return nil
	} else if err != nil {
		return err
	}
	for i, j := range slices.Backward(record.Run.Jobs[:min(max(below, 0), len(record.Run.Jobs))]) {
		if j.State.Moved || l.filter.Status != "" && j.State.Status != l.filter.Status {
			continue
		}
		if l.room() <= 0 {
			l.at.Workflow, l.at.Index = workflow, i+1
			break
		}
		l.jobs = append(l.jobs, summarize(record.Run, j))
	}
	return nil
}
