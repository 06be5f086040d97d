package store

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/undercover/undercover/internal/core/job"
)

// Subscribe asks a mailbox to signal a workflow one message.
func (s *Store) Subscribe(ctx context.Context, subscription job.Subscription) error {
	return s.tellMailbox(ctx, subscription.Wanted.Address, job.SubscribeSignal, subscription)
}

// Expect tells a mailbox that a job will post to it. That needs no worker.
func (s *Store) Expect(ctx context.Context, at job.Address, j *job.Job) error {
	return s.tellMailbox(ctx, at, job.ExpectSignal, job.Post{ID: j.ID, Came: j.Event.Time})
}

// Collect asks a mailbox what it has, or expects, for a wait.
func (s *Store) Collect(ctx context.Context, wanted job.Wanted) (job.Collection, error) {
	var result job.Payload
	if err := s.askMailbox(ctx, wanted.Address, job.CollectUpdate, wanted, &result); err != nil {
		return job.Collection{}, err
	}
	return job.Unpack[job.Collection](result)
}

// Post puts a message in a mailbox. A large one is sent only once there is room for it.
func (s *Store) Post(ctx context.Context, to job.Address, post job.Post) error {
	offer := job.Offer{ID: post.ID, Size: job.PackedSize(job.Pack(post))}
	if offer.Size < job.LargePostBytes {
		return s.askMailbox(ctx, to, job.PostUpdate, post, nil)
	}
	for {
		var kept bool
		if err := s.askMailbox(ctx, to, job.KeepUpdate, offer, &kept); err != nil || kept {
			return err
		}
		if err := s.tellMailbox(ctx, to, job.OfferSignal, post); err != nil {
			return err
		}
	}
}

// Claim returns the job that a mailbox lets through.
func (s *Store) Claim(ctx context.Context, at job.Address, claim job.Claim) (through string, err error) {
	err = s.askMailbox(ctx, at, job.ClaimUpdate, claim, &through)
	return through, err
}

func (s *Store) tellMailbox(ctx context.Context, at job.Address, signal string, v any) error {
	return s.reachMailbox(ctx, at, func(options client.StartWorkflowOptions, state job.Payload) error {
		_, err := s.Client.SignalWithStartWorkflow(ctx, options.ID, signal, job.Pack(v), options, job.MailboxWorkflow, state)
		return err
	})
}

func (s *Store) askMailbox(ctx context.Context, at job.Address, update string, v, result any) error {
	return s.reachMailbox(ctx, at, func(options client.StartWorkflowOptions, state job.Payload) error {
		handle, err := s.Client.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: s.Client.NewWithStartWorkflowOperation(options, job.MailboxWorkflow, state),
			UpdateOptions: client.UpdateWorkflowOptions{
				UpdateName: update, Args: []any{job.Pack(v)}, WaitForStage: client.WorkflowUpdateStageCompleted,
			},
		})
		if err != nil {
			return err
		}
		return handle.Get(ctx, result)
	})
}

// reachMailbox makes a request that also starts the mailbox's workflow, if that isn't running. Only
// the first run may start empty: a later one starts with what the one before it left.
func (s *Store) reachMailbox(ctx context.Context, at job.Address, request func(client.StartWorkflowOptions, job.Payload) error) error {
	options := client.StartWorkflowOptions{
		ID: s.Hub.MailboxID(at.Agent, at.Value), TaskQueue: string(s.Hub),
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		WorkflowIDReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}
	if err := request(options, job.Pack(job.MailboxState{})); !AlreadyStarted(err) {
		return err
	}
	left, _, err := s.readMailbox(ctx, options.ID)
	if err != nil {
		return err
	}
	options.WorkflowIDReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
	return request(options, job.Pack(left))
}
