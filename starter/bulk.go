package starter

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
)

// BulkResult says what a bulk action did.
type BulkResult struct {
	// Count is the jobs that took the action.
	Count int `json:"count"`
	// Skipped gives the reason for each of the first jobs that didn't.
	Skipped map[string]string `json:"skipped,omitempty"`
}

// RequeueAll requeues the jobs that match a filter, oldest first. Its status defaults to broken.
func (s *Starter) RequeueAll(ctx context.Context, filter Filter, restart bool) (BulkResult, error) {
	if filter.Status == "" {
		filter.Status = job.Broken
	}
	if slices.Contains(job.Statuses, filter.Status) && !filter.Status.Allows(job.Requeue) && (!restart || !filter.Status.Allows(job.Restart)) {
		return BulkResult{}, Refuse(Conflict, "Can't requeue jobs that are %s.", filter.Status)
	}
	var workerless atomic.Bool
	return s.each(ctx, filter, func(j JobSummary) error {
		_, err := s.requeue(ctx, target{j.ID, Seen{Status: filter.Status}}, RequeueOptions{Restart: restart})
		if err == nil && s.onSyncQueue(j) && !workerless.Load() {
			workerless.Store(!s.heeded(ctx, j.ID))
		}
		return err
	})
}

func (s *Starter) onSyncQueue(j JobSummary) bool {
	q := s.Config().Queues[j.Queue]
	return q != nil && q.Sync()
}

// heeded waits until a workflow has acted on its signals, so that a requeued job is back in line
// before the next one asks. It reports false if no worker gets to that soon.
func (s *Starter) heeded(ctx context.Context, workflow string) bool {
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		description, err := s.parts.Store.Client.DescribeWorkflowExecution(ctx, workflow, "")
		if description.GetPendingWorkflowTask() == nil {
			return err == nil
		}
	}
	return false
}

// RemoveAll removes the jobs that match a filter, which must have a status.
func (s *Starter) RemoveAll(ctx context.Context, filter Filter) (BulkResult, error) {
	switch filter.Status {
	case "":
		return BulkResult{}, Refuse(Unreadable, "Removing jobs in bulk needs a status, such as status=broken.")
	case job.Done:
		return BulkResult{}, Refuse(Conflict, "Can't remove jobs that are done.")
	}
	return s.each(ctx, filter, func(j JobSummary) error {
		_, err := s.control(ctx, target{j.ID, Seen{Status: filter.Status}}, job.Remove, nil)
		return err
	})
}

const (
	controlsAtOnce = 8
	mostSkipped    = 100
)

// each lists all the jobs first, as acting on them changes the list.
func (s *Starter) each(ctx context.Context, filter Filter, act func(JobSummary) error) (BulkResult, error) {
	var jobs []JobSummary
	filter.Limit, filter.Next = maxLimit, ""
	for more := true; more; more = filter.Next != "" {
		page, err := s.Jobs(ctx, filter)
		if err != nil {
			return BulkResult{}, err
		}
		jobs, filter.Next = append(jobs, page.Jobs...), page.Next
	}
	slices.SortStableFunc(jobs, func(a, b JobSummary) int { return a.Accepted.Compare(b.Accepted) })

	result := BulkResult{Skipped: map[string]string{}}
	var mu sync.Mutex
	var actions errgroup.Group
	actions.SetLimit(controlsAtOnce)
	if slices.ContainsFunc(jobs, s.onSyncQueue) {
		actions.SetLimit(1) // they get back in line in the order that they are told
	}
	for _, j := range jobs {
		actions.Go(func() error {
			err := act(j)
			mu.Lock()
			defer mu.Unlock()
			refusal, refused := errors.AsType[*Refusal](err)
			if err == nil {
				result.Count++
			} else if !refused {
				return err
			} else if len(result.Skipped) < mostSkipped {
				result.Skipped[j.ID] = refusal.Message
			}
			return nil
		})
	}
	err := actions.Wait()
	return result, err
}
