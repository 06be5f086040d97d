package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/undercover/undercover/internal/core/history"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/upgrade"
)

// ErrNoJob is the error for an id that no workflow holds.
var ErrNoJob = errors.New("there is no such job; it may have ended longer ago than jobs are kept")

// Record is a Run as its history tells it.
type Record struct {
	Run   *job.Run
	RunID string
	// Started is when its run did.
	Started time.Time
	// Closed is set once the workflow has ended, and Aborted if that wasn't its own doing.
	Closed, Aborted bool
	// Trouble is the last failure of the user's own activity that a job waits for, with its attempt.
	Trouble *job.Attempt

	// Controlled has the time of each job's latest control.
	Controlled map[string]time.Time
	reader     reader
	continued  bool
	// working is when the workflow task began that is running, if one is.
	working time.Time
	// aborted is the time at which it was Aborted.
	aborted time.Time
}

// reader follows one run of a Run workflow, of this version or an older one.
type reader interface {
	Add(event *historypb.HistoryEvent) error
	Run(running []*workflowpb.PendingActivityInfo) (*job.Run, error)
}

// Find returns a job and the record of the workflow that holds it. A queued call's job may have another id than was asked for.
func (s *Store) Find(ctx context.Context, id string) (*Record, *job.Job, error) {
	// Twice, as a job may be on its way out of its shared workflow, or into it.
	for look := range 2 {
		for _, workflow := range job.Workflows(id) {
			record, err := s.Read(ctx, workflow)
			if errors.Is(err, ErrNoJob) {
				continue
			} else if err != nil {
				return nil, nil, err
			}
			j := record.Run.Find(id)
			if j != nil && !j.State.Moved {
				return record, j, nil
			}
			if j == nil && look == 0 && record.Run.Shared() {
				if err := s.awaitSignals(ctx, record); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	id, err := s.sharedID(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	return s.Find(ctx, id)
}

// awaitSignals returns once a history has every signal that was stored before its record was read. Temporal
// keeps one that comes during a workflow task aside until that task has ended, or has timed out after a crash.
func (s *Store) awaitSignals(ctx context.Context, record *Record) error {
	for working := record.working; !working.IsZero() && working.Equal(record.working); {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
		description, err := s.Client.DescribeWorkflowExecution(ctx, record.Run.WorkflowID(), record.RunID)
		if err != nil {
			return err
		}
		working = workingSince(description)
	}
	return nil
}

func workingSince(description *workflowservice.DescribeWorkflowExecutionResponse) time.Time {
	if task := description.GetPendingWorkflowTask(); task.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_STARTED {
		return task.GetStartedTime().AsTime()
	}
	return time.Time{}
}

// Read returns a Run's record, with what its running activities have stored so far.
func (s *Store) Read(ctx context.Context, workflow string) (*Record, error) {
	record := &Record{}
	for event, err := range s.events(ctx, workflow) {
		if err == nil {
			err = record.add(s, event)
		}
		if NotFound(err) {
			return nil, ErrNoJob
		} else if err != nil {
			return nil, err
		}
	}
	if record.continued {
		return s.Read(ctx, workflow)
	}
	if record.Closed && !record.Aborted {
		return record, record.refresh(nil)
	}
	description, err := s.Client.DescribeWorkflowExecution(ctx, workflow, record.RunID)
	if err != nil {
		return nil, err
	}
	record.working = workingSince(description)
	return record, record.refresh(description.GetPendingActivities())
}

// refresh brings Run up to date with the events so far, and with the activities that are running.
func (r *Record) refresh(running []*workflowpb.PendingActivityInfo) (err error) {
	r.Run, err = r.reader.Run(running)
	if err != nil {
		return err
	}
	for _, pending := range running {
		if failure := pending.GetLastFailure(); failure != nil && pending.GetActivityType().GetName() != job.ExecuteActivity {
			r.Trouble = &job.Attempt{Number: int(pending.GetAttempt()) - 1, Time: pending.GetLastAttemptCompleteTime().AsTime(), Error: failure.GetMessage()}
		}
	}
	for _, j := range r.Run.Jobs {
		if r.Aborted && !r.Rescuable() && !j.State.Moved {
			r.Run.Obey(j, job.Control{Action: job.Remove}, r.aborted)
		}
	}
	return nil
}

func (r *Record) add(s *Store, event *historypb.HistoryEvent) error {
	switch at := event.GetEventTime().AsTime(); event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		return r.begin(s, event.GetWorkflowExecutionStartedEventAttributes(), at)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal.GetSignalName() == job.ControlSignal {
			control, _ := job.Decode[job.Control](s.Converter, signal.GetInput()) // one that can't be read is for no job
			for _, id := range append(control.More, control.Job) {
				r.Controlled[id] = at
			}
		}
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		r.Closed, r.Aborted, r.aborted = true, true, at
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		r.Closed = true
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
		r.continued = true
	default:
	}
	return r.reader.Add(event)
}

func (r *Record) begin(s *Store, started *historypb.WorkflowExecutionStartedEventAttributes, at time.Time) error {
	if started.GetWorkflowType().GetName() != job.RunWorkflow {
		return ErrNoJob
	}
	input, err := job.Decode[*job.Run](s.Converter, started.GetInput())
	if err != nil || input == nil {
		return cmp.Or(err, ErrNoJob)
	}
	*r = Record{
		RunID: started.GetOriginalExecutionRunId(), Started: at, Controlled: map[string]time.Time{}, reader: history.NewReader(input, s.Converter),
	}
	if input.Version == upgrade.Version {
		r.reader, err = upgrade.NewReader(started.GetInput(), s.Converter)
	}
	return err
}

// Rescuable reports whether the queue will start the workflow again: see Store.Rescue.
func (r *Record) Rescuable() bool { return r.Aborted && r.Run.Shared() && r.Run.Spec.Ticketed }
