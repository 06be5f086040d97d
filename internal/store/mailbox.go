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
	return s.tellMailbox(ctx, subscription.Wanted.Address, job.SubscribeSignal, subscription)
}

// Expect tells a mailbox that a job will post to it. That needs no worker.
func (s *Store) Expect(ctx context.Context, at job.Address, j *job.Job) error {
	return s.tellMailbox(ctx, at, job.ExpectSignal, job.Post{ID: j.ID, Came: j.Event.Time})
}

func (s *Store) tellMailbox(ctx context.Context, at job.Address, signal string, v any) error {
	options := s.mailbox(at)
	_, err := s.Client.SignalWithStartWorkflow(ctx, options.ID, signal, job.Pack(v), options, job.MailboxWorkflow, job.Pack(job.MailboxState{}))
	return err
}

// Collect asks a mailbox what it has, or expects, for a wait.
func (s *Store) Collect(ctx context.Context, wanted job.Wanted) (job.Collection, error) {
	var result job.Payload
	if err := s.update(ctx, wanted.Address, job.CollectUpdate, wanted, &result); err != nil {
		return job.Collection{}, err
	}
	return job.Unpack[job.Collection](result)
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
