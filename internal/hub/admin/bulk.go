package admin

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// BulkResult says what a bulk action did.
type BulkResult struct {
	// Count is the jobs that took the action.
	Count int `json:"count"`
	// Skipped gives the reason for each of the first jobs that didn't.
	Skipped map[string]string `json:"skipped,omitempty"`
}

// RequeueAll requeues the jobs that match a filter, oldest first. Its status defaults to broken.
func (ad *Admin) RequeueAll(ctx context.Context, filter Filter, restart bool) (BulkResult, error) {
	if filter.Status == "" {
		filter.Status = job.Broken
	}
	if slices.Contains(job.Statuses, filter.Status) && !filter.Status.Allows(job.Requeue) && (!restart || !filter.Status.Allows(job.Restart)) {
		return BulkResult{}, refusal.New(refusal.Conflict, "Can't requeue jobs that are %s.", filter.Status)
	}
	var workerless atomic.Bool
	return ad.each(ctx, filter, func(j JobSummary) error {
		_, err := ad.requeue(ctx, target{j.ID, Seen{Status: filter.Status}}, RequeueOptions{Restart: restart})
		if err == nil && ad.onSyncQueue(j) && !workerless.Load() {
			workerless.Store(!ad.heeded(ctx, j.ID))
		}
		return err
	})
}

func (ad *Admin) onSyncQueue(j JobSummary) bool {
	q := ad.config.Get().Queues[j.Queue]
	return q != nil && q.Sync()
}

// heeded waits until a workflow has acted on its signals, so that a requeued job is back in the queue
// before the next one asks. It reports false if no worker gets to that soon.
func (ad *Admin) heeded(ctx context.Context, workflow string) bool {
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		description, err := ad.store.Client.DescribeWorkflowExecution(ctx, workflow, "")
		if description.GetPendingWorkflowTask() == nil {
			return err == nil
		}
	}
	return false
}

// RemoveAll removes the jobs that match a filter, which must have a status.
func (ad *Admin) RemoveAll(ctx context.Context, filter Filter) (BulkResult, error) {
	switch filter.Status {
	case "":
		return BulkResult{}, refusal.New(refusal.Unreadable, "Removing jobs in bulk needs a status, such as status=broken.")
	case job.Done:
		return BulkResult{}, refusal.New(refusal.Conflict, "Can't remove jobs that are done.")
	}
	return ad.each(ctx, filter, func(j JobSummary) error {
		_, err := ad.control(ctx, target{j.ID, Seen{Status: filter.Status}}, job.Remove, nil)
		return err
	})
}

const (
	controlsAtOnce = 8
	mostSkipped    = 100
)

// each lists all the jobs first, as acting on them changes the list.
func (ad *Admin) each(ctx context.Context, filter Filter, act func(JobSummary) error) (BulkResult, error) {
	var jobs []JobSummary
	filter.Limit, filter.Next = maxLimit, ""
	for more := true; more; more = filter.Next != "" {
		page, err := ad.Jobs(ctx, filter)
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
	if slices.ContainsFunc(jobs, ad.onSyncQueue) {
		actions.SetLimit(1) // they get back in the queue in the order that they are told
	}
	for _, j := range jobs {
		actions.Go(func() error {
			err := act(j)
			mu.Lock()
			defer mu.Unlock()
			refused := refusal.As(err)
			if err == nil {
				result.Count++
			} else if refused == nil {
				return err
			} else if len(result.Skipped) < mostSkipped {
				result.Skipped[j.ID] = refused.Message
			}
			return nil
		})
	}
	err := actions.Wait()
	return result, err
}
