package store

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/grants"
	"github.com/undercover/undercover/internal/core/job"
)

// revivalGap puts a revived queue's grant numbers above any that its lost tasks gave out.
const revivalGap = 1 << 20

// Tell sends a notice to a queue, and starts the queue's workflow if it isn't running.
func (s *Store) Tell(ctx context.Context, queue job.QueueRef, notice *job.Notice) error {
	err := s.Signal(ctx, queue.ID(), job.NoticeSignal, notice)
	if NotFound(err) {
		if err = s.Revive(ctx, queue); err == nil {
			err = s.Signal(ctx, queue.ID(), job.NoticeSignal, notice)
		}
	}
	return err
}

// Revive starts a queue's workflow, unless it is running. One that was terminated goes on with
// the entries that it had, in their order.
func (s *Store) Revive(ctx context.Context, queue job.QueueRef) error {
	state := job.QueueState{Queue: queue, Rules: s.Rules(queue.Name), Grant: time.Now().UnixMilli()}
	table, open, err := s.ReadQueue(ctx, queue)
	if err != nil || open {
		return err
	}
	if table != nil {
		for pages := table.Surplus(); len(pages) > 0; pages = table.Surplus() {
			for _, page := range pages {
				if err := s.WritePage(ctx, queue, page); err != nil {
					return err
				}
			}
			table.Shed(pages)
		}
		state = table.Snapshot()
		state.Grant += revivalGap
	}
	// All the queue's jobs wait for its tasks, so those go ahead of a backlog of others.
	options := client.StartWorkflowOptions{ID: queue.ID(), TaskQueue: string(queue.Hub), Priority: temporal.Priority{PriorityKey: 1}}
	return s.ensure(ctx, options, job.QueueWorkflow, state)
}

// ensure starts a workflow unless one with its id is running.
func (s *Store) ensure(ctx context.Context, options client.StartWorkflowOptions, workflow string, input any) error {
	options.WorkflowIDConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	_, err := s.Client.ExecuteWorkflow(ctx, options, workflow, job.Pack(input))
	return err
}

// ReadQueue rebuilds a queue's table from its history, and reports whether its workflow is
// running. The table is nil for a queue that has never been needed.
func (s *Store) ReadQueue(ctx context.Context, queue job.QueueRef) (table *grants.Table, open bool, err error) {
	var unread []job.Notice
	var last time.Time
	open = true
	for event, err := range s.events(ctx, queue.ID()) {
		if NotFound(err) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		switch last = event.GetEventTime().AsTime(); event.GetEventType() {
		case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
			state, err := job.Decode[job.QueueState](s.Converter, event.GetWorkflowExecutionStartedEventAttributes().GetInput())
			if err != nil {
				return nil, false, err
			}
			table = grants.New(state)
		case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
			signal := event.GetWorkflowExecutionSignaledEventAttributes()
			if notice, err := job.Decode[job.Notice](s.Converter, signal.GetInput()); err == nil && signal.GetSignalName() == job.NoticeSignal {
				unread = append(unread, notice)
			}
		case enumspb.EVENT_TYPE_WORKFLOW_TASK_STARTED:
			table.Take(unread, last)
			unread = nil
		case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
			return s.ReadQueue(ctx, queue)
		case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
			enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
			open = false
		default:
		}
	}
	if table == nil {
		return nil, false, errors.New("the queue's history is empty")
	}
	for _, notice := range unread {
		table.Apply(notice, last)
	}
	return table, open, nil
}

// WritePage stores a page as the input of a workflow that does nothing but last.
func (s *Store) WritePage(ctx context.Context, queue job.QueueRef, page job.Page) error {
	return s.ensure(ctx, client.StartWorkflowOptions{ID: page.ID, TaskQueue: string(queue.Hub)}, job.PageWorkflow, page)
}

// ReadPage returns a page with its entries. One that was deleted comes back empty, and its jobs
// get new places when they next remind the queue.
func (s *Store) ReadPage(ctx context.Context, page job.Page) (job.Page, error) {
	for event, err := range s.events(ctx, page.ID) {
		if err == nil {
			return job.Decode[job.Page](s.Converter, event.GetWorkflowExecutionStartedEventAttributes().GetInput())
		} else if !NotFound(err) {
			return page, err
		}
	}
	return page, nil
}
