package store

import (
	"context"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
)

// HasKeyTable reports whether the server can keep keys apart within shared workflows, as the embedded engine does.
func (s *Store) HasKeyTable(ctx context.Context) (bool, error) {
	_, err := s.Holders(ctx, nil)
	if NotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Holders returns the jobs that have the keys which some claims ask for. No request for one of those was in flight.
func (s *Store) Holders(ctx context.Context, claims []keys.Claim) (holders []keys.Holder, err error) {
	description, err := s.Client.DescribeWorkflowExecution(keys.With(ctx, claims), keys.TableID, "")
	if err == nil {
		err = job.Unmarshal(description.GetWorkflowExecutionInfo().GetMemo().GetFields()[keys.TableID].GetData(), &holders)
	}
	return holders, err
}

// Join adds jobs to a shared workflow. It fails with keys.ErrTaken unless all its claims are granted.
func (s *Store) Join(ctx context.Context, workflow string, jobs []*job.Job, claims ...keys.Claim) error {
	return s.Signal(keys.With(ctx, claims), workflow, job.JoinSignal, jobs)
}

// sharedID returns the id of a queued call's job in a shared workflow, from the one that its caller was given. It fails with ErrNoJob for any other.
func (s *Store) sharedID(ctx context.Context, name string) (string, error) {
	if job.IsMember(name) {
		return "", ErrNoJob
	}
	holders, err := s.Holders(ctx, []keys.Claim{keys.OfQueuedCall(name)})
	if err != nil && !NotFound(err) {
		return "", err
	} else if len(holders) == 0 || !job.IsMember(holders[0].Job) {
		return "", ErrNoJob
	}
	return holders[0].Job, nil
}
