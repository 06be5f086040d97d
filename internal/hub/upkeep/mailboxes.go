package upkeep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
)

const (
	// mailboxesEvery is how often terminated mailboxes are looked for.
	mailboxesEvery = 5 * time.Second
	// listLag is how far a list of workflows may be behind, on a server that has much to do.
	listLag = 15 * time.Minute
)

// keepMailboxes revives terminated mailboxes until ctx ends. The next message or wait would do that
// too, but none may come before a waiting job needs its message, or before Temporal forgets the history.
func (u *Upkeep) keepMailboxes(ctx context.Context) {
	since, seen := time.Unix(0, 0), map[string]bool{}
	Repeat(ctx, u.logger, "mailboxes", mailboxesEvery, func(ctx context.Context) error {
		if !slices.ContainsFunc(config.Sorted(u.config.Get().Agents), func(a *config.Agent) bool { return a.Correlate != nil || a.Suppress != nil }) {
			return nil
		}
		began := time.Now()
		err := u.reviveMailboxes(ctx, since, seen)
		if err == nil {
			since = began.Add(-listLag)
		}
		return err
	})
}

// reviveMailboxes sees to the runs that were terminated since a time, but for those already seen.
func (u *Upkeep) reviveMailboxes(ctx context.Context, since time.Time, seen map[string]bool) error {
	query := fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s' AND ExecutionStatus = 'Terminated' AND CloseTime > '%s'",
		job.MailboxWorkflow, string(u.store.Hub), since.UTC().Format(time.RFC3339))
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page, err := u.store.Client.ListWorkflow(ctx, request)
		for _, row := range page.GetExecutions() {
			if run := row.GetExecution(); !seen[run.GetRunId()] {
				if err := u.store.ReviveMailbox(ctx, run.GetWorkflowId()); err != nil {
					return err
				}
				seen[run.GetRunId()] = true
			}
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.GetNextPageToken()) == 0 {
			return err
		}
	}
}
