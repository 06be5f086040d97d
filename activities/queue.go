package activities

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

const (
	grantsAtOnce = 16
	// grantTimeout is short because the whole queue waits for its delivery, and a check mends a lost grant.
	grantTimeout = 5 * time.Second
)

// queueWork is one WorkForQueue activity.
type queueWork struct {
	*Activities
	queue job.QueueRef

	mu   sync.Mutex
	gone []string
}

// WorkForQueue does a queue's I/O. Whatever it learns goes to the queue as a notice, so that the
// queue's history tells its whole state.
func (a *Activities) WorkForQueue(ctx context.Context, input job.Payload) error {
	todo, err := job.Unpack[job.QueueWork](input)
	if err != nil {
		return err
	}
	w := &queueWork{Activities: a, queue: todo.Queue}
	var work errgroup.Group
	work.SetLimit(grantsAtOnce)
	for _, grant := range todo.Grants {
		work.Go(w.mending(ctx, func(ctx context.Context) error { return w.deliver(ctx, grant) }))
	}
	for _, grant := range todo.Suspects {
		work.Go(w.mending(ctx, func(ctx context.Context) error { return w.check(ctx, grant) }))
	}
	work.Go(func() error { return w.movePages(ctx, todo) })
	if err = work.Wait(); err == nil && len(w.gone) > 0 {
		err = a.Store.Tell(ctx, w.queue, &job.Notice{Done: w.gone})
	}
	if store.SignalsFull(err) {
		return nil // the queue is about to continue as new, and will then ask again
	}
	return err
}

// mending wraps work whose failure the queue's next check makes good.
func (w *queueWork) mending(ctx context.Context, do func(context.Context) error) func() error {
	return func() error {
		ctx, cancel := context.WithTimeout(ctx, grantTimeout)
		defer cancel()
		if err := do(ctx); err != nil {
			w.Logger.Warn("a queue couldn't reach a job, and will try again", "queue", w.queue.Name, "error", err)
		}
		return nil
	}
}

func (w *queueWork) deliver(ctx context.Context, grant job.Grant) error {
	if err := w.Store.Signal(ctx, grant.Workflow, job.GrantSignal, grant); !store.NotFound(err) {
		return err
	}
	return w.check(ctx, grant)
}

// check looks after jobs that hold a grant. It sends the grant again where that may have
// been lost, and tells the queue of jobs that have ended without saying so.
func (w *queueWork) check(ctx context.Context, grant job.Grant) error {
	ids := slices.Concat(grant.Sequences...)
	if ids[0] == grant.Workflow {
		_, err := w.checkOwn(ctx, grant.Workflow, grant.Number)
		return err
	}
	record, err := w.Store.Read(ctx, grant.Workflow)
	gone := errors.Is(err, store.ErrNoJob) || err == nil && record.Closed && !record.Rescuable()
	if err == nil && record.Rescuable() {
		err = w.Store.Rescue(ctx, record)
	}
	if err != nil && !gone {
		return err
	}
	again := false
	for _, id := range ids {
		if !gone && record.Run.Find(id) != nil && !record.Run.Find(id).State.Moved {
			status := record.Run.Find(id).State.Status
			again = again || status == job.Queued || status.Stopped()
		} else if own, err := w.checkOwn(ctx, id, grant.Number); err != nil {
			return err
		} else if gone && !own {
			w.forget(id)
		}
	}
	if !again {
		return nil
	}
	// The workflow passes over the jobs that have left it, and answers for those that have ended.
	return w.Store.Signal(ctx, grant.Workflow, job.GrantSignal, grant)
}

// checkOwn is check for a job in a workflow of its own, and reports whether the job is in one.
func (w *queueWork) checkOwn(ctx context.Context, id string, number int64) (bool, error) {
	description, err := w.Store.Client.DescribeWorkflowExecution(ctx, id, "")
	if store.NotFound(err) && job.IsMember(id) {
		return false, nil
	} else if err != nil && !store.NotFound(err) {
		return false, err
	}
	info := description.GetWorkflowExecutionInfo()
	if info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		w.forget(id)
		return true, nil
	}
	// A stopped job has no grant. Any other answers a grant with what the queue missed.
	status := job.Status(store.Keyword(info.GetSearchAttributes(), job.StatusAttribute))
	if number != 0 && (status == job.Queued || status == job.Broken) {
		return true, w.Store.Signal(ctx, id, job.GrantSignal, job.Grant{Workflow: id, Number: number, Sequences: [][]string{{id}}})
	}
	return true, nil
}

func (w *queueWork) forget(jobs ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gone = append(w.gone, jobs...)
}

// movePages goes in order, as a lane takes its pages only in order.
func (w *queueWork) movePages(ctx context.Context, todo job.QueueWork) error {
	for _, page := range todo.Discard {
		if err := w.Store.Signal(ctx, page.ID, job.DiscardSignal, nil); err != nil && !store.NotFound(err) {
			return err
		}
	}
	for _, page := range todo.Load {
		loaded, err := w.Store.ReadPage(ctx, page)
		if err == nil {
			err = w.Store.Tell(ctx, w.queue, &job.Notice{Loaded: &loaded})
		}
		if err != nil {
			return err
		}
	}
	for _, page := range todo.Store {
		err := w.Store.WritePage(ctx, w.queue, page)
		page.Entries = nil
		if err == nil && !todo.Silent {
			err = w.Store.Tell(ctx, w.queue, &job.Notice{Stored: &page})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
