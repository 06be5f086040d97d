package store

import (
	"context"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/undercover/undercover/internal/core/job"
)

// A job that no rule applies to doesn't go through its queue, and one that has a grant may start long
// after it. So before a job begins, its process must have seen lately that the queue isn't paused.
// Pause waits until nothing that was seen before it can count any more.
const (
	// openFor is how long a look that found a queue open counts, from when it began.
	openFor = time.Second
	// mostUnheeded is how many of a queue's latest events are searched for a pause that it has yet to act on.
	mostUnheeded = 1000
	lookTimeout  = 5 * time.Second
)

// gate is this process's latest look at one queue.
type gate struct {
	sync.Mutex
	began, ended time.Time
	open         bool
}

// Open reports whether a queue is known not to be paused. A closed one is looked at again unless
// that was done within maxAge, as a job that is handed back for nothing costs more than a look.
func (s *Store) Open(queue string, maxAge time.Duration) bool {
	asked := time.Now()
	entry, known := s.gates.Load(queue)
	if !known {
		entry, _ = s.gates.LoadOrStore(queue, &gate{})
	}
	g := entry.(*gate)
	g.Lock()
	defer g.Unlock()
	if g.open && time.Since(g.began) >= openFor || !g.open && asked.Sub(g.ended) >= maxAge {
		ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
		defer cancel()
		g.began = time.Now()
		paused, err := s.paused(ctx, job.QueueRef{Hub: s.Hub, Name: queue})
		g.ended = time.Now()
		g.open = !paused && err == nil && g.ended.Sub(g.began) < openFor
	}
	return g.open
}

// paused reports whether a queue is paused, or may be.
func (s *Store) paused(ctx context.Context, queue job.QueueRef) (bool, error) {
	description, err := s.Client.DescribeWorkflowExecution(ctx, queue.ID(), "")
	if NotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	info := description.GetWorkflowExecutionInfo()
	summary, err := Memo[job.QueueSummary](s, info.GetMemo())
	if paused := summary.Paused || info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING; paused || err != nil || description.GetPendingWorkflowTask() == nil {
		return paused, err
	}
	return s.pauseUnheeded(ctx, info)
}

// pauseUnheeded reports whether a pause may be among the signals that a queue hadn't taken in when it was described.
func (s *Store) pauseUnheeded(ctx context.Context, info *workflowpb.WorkflowExecutionInfo) (bool, error) {
	request := &workflowservice.GetWorkflowExecutionHistoryReverseRequest{Namespace: s.Namespace, Execution: info.GetExecution(), MaximumPageSize: 16}
	heeded := int64(1) // the latest event that its memo accounts for
	for read := 0; read < mostUnheeded; {
		page, err := s.Client.WorkflowService().GetWorkflowExecutionHistoryReverse(ctx, request)
		if err != nil {
			return false, err
		}
		for _, event := range page.GetHistory().GetEvents() {
			if read++; event.GetEventId() <= heeded {
				return false, nil
			} else if event.GetEventId() <= info.GetHistoryLength() {
				heeded = max(heeded, event.GetWorkflowTaskCompletedEventAttributes().GetStartedEventId())
			}
			// A signal that can't be read pauses nothing.
			if notice, _ := job.Decode[job.Notice](s.Converter, event.GetWorkflowExecutionSignaledEventAttributes().GetInput()); notice.Paused != nil {
				return *notice.Paused, nil
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.GetNextPageToken()) == 0 {
			return false, nil
		}
	}
	return true, nil
}

// AwaitPaused returns once no process can take a queue that has been told to pause for open.
func (s *Store) AwaitPaused(ctx context.Context, queue job.QueueRef) error {
	// A resume may overtake it, and then there is nothing to wait for.
	for deadline := time.Now().Add(2 * job.LeaseTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if paused, err := s.paused(ctx, queue); err != nil {
			return err
		} else if paused {
			break
		}
	}
	select {
	case <-time.After(openFor):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
