package starter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

const (
	// mailboxesEvery is how often terminated mailboxes are looked for.
	mailboxesEvery = 5 * time.Second
	// listLag is how far a list of workflows may be behind, on a server that has much to do.
	listLag = 15 * time.Minute
)

// announce tells mailboxes of the messages that have just been stored, so that no wait times out
// on one whose job hasn't got to run yet. The jobs post their messages even if this fails.
func (s *Starter) announce(ctx context.Context, cfg *Config, receipts []Receipt) {
	var signals errgroup.Group
	signals.SetLimit(startsAtOnce)
	for _, r := range receipts {
		a := cfg.Agents[r.Agent]
		if a == nil || a.Correlate == nil || r.Status.Stopped() {
			continue
		}
		signals.Go(func() error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
			defer cancel()
			at, err := interp.Destination(a, r.Accepted)
			if err != nil {
				return err
			}
			return s.parts.Store.Expect(ctx, at, r.Accepted)
		})
	}
	if err := signals.Wait(); err != nil {
		s.parts.Logger.Warn("a wait may time out before a message that was just accepted reaches it", "error", err)
	}
}

// keepMailboxes revives terminated mailboxes until ctx ends. The next message or wait would do that
// too, but none may come before a waiting job needs its message, or before Temporal forgets the history.
func (s *Starter) keepMailboxes(ctx context.Context) {
	since, seen := time.Unix(0, 0), map[string]bool{}
	s.keep(ctx, "mailboxes", mailboxesEvery, func(ctx context.Context) error {
		if !slices.ContainsFunc(config.Sorted(s.Config().Agents), func(a *config.Agent) bool { return a.Correlate != nil || a.Suppress != nil }) {
			return nil
		}
		began := time.Now()
		err := s.reviveMailboxes(ctx, since, seen)
		if err == nil {
			since = began.Add(-listLag)
		}
		return err
	})
}

// reviveMailboxes sees to the runs that were terminated since a time, but for those already seen.
func (s *Starter) reviveMailboxes(ctx context.Context, since time.Time, seen map[string]bool) error {
	query := fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s' AND ExecutionStatus = 'Terminated' AND CloseTime > '%s'",
		job.MailboxWorkflow, s.TaskQueue(), since.UTC().Format(time.RFC3339))
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page, err := s.parts.Store.Client.ListWorkflow(ctx, request)
		for _, row := range page.GetExecutions() {
			if run := row.GetExecution(); !seen[run.GetRunId()] {
				if err := s.parts.Store.ReviveMailbox(ctx, run.GetWorkflowId()); err != nil {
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
