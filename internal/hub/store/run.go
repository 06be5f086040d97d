package store

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
)

// Start starts a Run, and reports false if its id has been used. It fails with keys.ErrTaken unless all its claims are granted.
func (s *Store) Start(ctx context.Context, run *job.Run, claims ...keys.Claim) (bool, error) {
	return s.start(keys.With(ctx, claims), run, enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
}

func (s *Store) start(ctx context.Context, run *job.Run, reuse enumspb.WorkflowIdReusePolicy) (bool, error) {
	run.Version = job.RunVersion
	options := client.StartWorkflowOptions{
		ID:                                       run.WorkflowID(),
		TaskQueue:                                run.Spec.TaskQueue(),
		WorkflowIDReusePolicy:                    reuse,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		EnableEagerStart:                         true,
		TypedSearchAttributes:                    attributes(run),
	}
	if run.Shared() {
		options.Memo = map[string]any{job.SummaryMemo: job.Pack(job.Summary{Jobs: len(run.Jobs)})}
		options.StaticSummary = "Jobs that arrived together"
	}
	_, err := s.Client.ExecuteWorkflow(ctx, options, job.RunWorkflow, job.PackFor(run.Shared(), run))
	if AlreadyStarted(err) {
		return false, nil
	}
	return err == nil, err
}

func attributes(run *job.Run) temporal.SearchAttributes {
	var updates []temporal.SearchAttributeUpdate
	set := func(key temporal.SearchAttributeKeyKeyword, text string) {
		if text != "" {
			updates = append(updates, key.ValueSet(job.Keyword(text)))
		}
	}
	first := run.Jobs[0]
	set(job.AgentAttribute, run.Spec.Agent)
	set(job.QueueAttribute, run.Spec.Queue)
	set(job.ConnectorAttribute, run.Spec.Connector)
	// Jobs share a workflow only if their parents began in the same one. Those of a batch have one key, and others' are in the table of keys.
	if !run.Shared() || run.Batch != "" {
		set(job.KeyAttribute, first.Key)
	}
	if run.Shared() {
		set(job.ParentAttribute, job.Home(first.Parent))
		set(job.StatusAttribute, string(job.Sharing))
	} else {
		set(job.ParentAttribute, first.Parent)
		set(job.StatusAttribute, string(first.State.Status))
	}
	return temporal.NewSearchAttributes(updates...)
}

// Signal sends one of the hub's own types to a workflow.
func (s *Store) Signal(ctx context.Context, workflow, signal string, v any) error {
	return s.Client.SignalWorkflow(ctx, workflow, "", signal, job.Pack(v))
}

// Exists reports whether a workflow exists, running or not.
func (s *Store) Exists(ctx context.Context, workflow string) (bool, error) {
	_, err := s.Client.DescribeWorkflowExecution(ctx, workflow, "")
	if NotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Rescue starts again a shared workflow that was terminated, so that ending one job that way
// doesn't take the others along. The job that was running is removed. If several were, nobody
// can tell which was meant, so they break and wait for a person.
func (s *Store) Rescue(ctx context.Context, record *Record) error {
	var running []*job.Job
	for _, j := range record.Run.Jobs {
		if j.State.Status == job.Running && !j.State.Moved {
			running = append(running, j)
		}
		j.Place.Holds = j.Place.Holds && j.State.Rests()
	}
	for _, j := range running {
		if len(running) == 1 {
			record.Run.Obey(j, job.Control{Action: job.Remove}, job.Now())
		} else {
			j.State.Break("its workflow was terminated")
			j.Place.Holds = true
		}
	}
	_, err := s.start(ctx, record.Run, enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY)
	return err
}

// Cancel removes the jobs of a workflow.
func (s *Store) Cancel(ctx context.Context, workflow string) error {
	return s.Client.CancelWorkflow(ctx, workflow, "")
}
