package store

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/undercover/undercover/internal/job"
)

func (s *Store) mailbox(at job.Address) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: s.Hub.MailboxID(at.Agent, at.Value), TaskQueue: string(s.Hub),
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
}

// Subscribe asks a mailbox to signal a workflow one message.
func (s *Store) Subscribe(ctx context.Context, subscription job.Subscription) error {
	options := s.mailbox(subscription.Wanted.Address)
	_, err := s.Client.SignalWithStartWorkflow(ctx, options.ID, job.SubscribeSignal, job.Pack(subscription),
		options, job.MailboxWorkflow, job.Pack(job.MailboxState{}))
	return err
}

// Post puts a message in a mailbox.
func (s *Store) Post(ctx context.Context, to job.Address, post job.Post) error {
	return s.update(ctx, to, job.PostUpdate, post, nil)
}

// Claim returns the job that a mailbox lets through.
func (s *Store) Claim(ctx context.Context, at job.Address, claim job.Claim) (through string, err error) {
	err = s.update(ctx, at, job.ClaimUpdate, claim, &through)
	return through, err
}

func (s *Store) update(ctx context.Context, at job.Address, name string, input, result any) error {
	handle, err := s.Client.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
		StartWorkflowOperation: s.Client.NewWithStartWorkflowOperation(s.mailbox(at), job.MailboxWorkflow, job.Pack(job.MailboxState{})),
		UpdateOptions: client.UpdateWorkflowOptions{
			UpdateName: name, Args: []any{job.Pack(input)}, WaitForStage: client.WorkflowUpdateStageCompleted,
		},
	})
	if err != nil {
		return err
	}
	return handle.Get(ctx, result)
}
