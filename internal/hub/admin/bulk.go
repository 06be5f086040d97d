package admin

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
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
	action := job.Requeue
	if restart {
		action = job.Restart
	}
	var workerless atomic.Bool
	return ad.each(ctx, filter, action, func(j JobSummary) error {
		_, err := ad.requeue(ctx, target{j.ID, Seen{Status: filter.Status}}, RequeueOptions{Restart: restart})
		// Only a broken job has to get back in its queue.
		if err == nil && filter.Status == job.Broken && ad.onSyncQueue(j) && !workerless.Load() {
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
	return ad.each(ctx, filter, job.Remove, func(j JobSummary) error {
		_, err := ad.control(ctx, target{j.ID, Seen{Status: filter.Status}}, job.Remove, nil)
		return err
	})
}

const (
	controlsAtOnce = 8
	mostSkipped    = 100
)

// each lists all the jobs first, as acting on them changes the list.
func (ad *Admin) each(ctx context.Context, filter Filter, action job.Action, act func(JobSummary) error) (BulkResult, error) {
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
	if action != job.Restart && (filter.Status == job.Retrying || filter.Status == job.Waiting) {
		listed := len(jobs)
		var err error
		if jobs, err = ad.controlResting(ctx, jobs, filter.Status, action); err != nil {
			return result, err
		}
		result.Count = listed - len(jobs)
	}
	var mu sync.Mutex
	var actions errgroup.Group
	actions.SetLimit(controlsAtOnce)
	if slices.ContainsFunc(jobs, ad.onSyncQueue) {
		actions.SetLimit(1) // they get back in the queue in the order that they are told
	}
	for _, j := range jobs {
		actions.Go(func() error {
			load.AwaitCore()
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

// controlResting gives an action to the jobs that still have a status in shared workflows, with one signal
// for each workflow. It returns the other jobs.
func (ad *Admin) controlResting(ctx context.Context, jobs []JobSummary, status job.Status, action job.Action) ([]JobSummary, error) {
	byWorkflow, told := map[string][]string{}, map[string]bool{}
	for _, j := range jobs {
		if j.WorkflowID != j.ID {
			byWorkflow[j.WorkflowID] = append(byWorkflow[j.WorkflowID], j.ID)
		}
	}
	for _, workflow := range slices.Sorted(maps.Keys(byWorkflow)) {
		record, err := ad.store.Read(ctx, workflow)
		if err != nil {
			return nil, err
		}
		ids := slices.DeleteFunc(byWorkflow[workflow], func(id string) bool {
			return record.Run.Find(id).State.Moved || record.Run.Find(id).State.Status != status
		})
		if len(ids) == 0 {
			continue
		}
		err = ad.store.Signal(ctx, workflow, job.ControlSignal, job.Control{Job: ids[0], More: ids[1:], Action: action})
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		for _, id := range ids {
			told[id] = err == nil
		}
	}
	return slices.DeleteFunc(jobs, func(j JobSummary) bool { return told[j.ID] }), nil
}
