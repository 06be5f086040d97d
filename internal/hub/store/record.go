package store

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/undercover/undercover/internal/core/job"
)

// ErrNoJob is the error for an id that no workflow holds.
var ErrNoJob = errors.New("there is no such job; it may have ended longer ago than jobs are kept")

// Record is a Run as its history tells it.
type Record struct {
	Run   *job.Run
	RunID string
	// Closed is set once the workflow has ended, and Aborted if that wasn't its own doing.
	Closed, Aborted bool
	// Trouble is the last failure of the user's own activity that a job waits for, with its attempt.
	Trouble *job.Attempt

	// Controlled has the time of each job's latest control.
	Controlled map[string]time.Time
	// advances holds the ids of the events that scheduled the Advance activity.
	advances  map[int64]bool
	continued bool
}

// Find returns a job and the record of the workflow that holds it.
func (s *Store) Find(ctx context.Context, id string) (*Record, *job.Job, error) {
	// Twice, as a job may leave its shared workflow between the two looks.
	for range 2 {
		for _, workflow := range job.Workflows(id) {
			record, err := s.Read(ctx, workflow)
			if errors.Is(err, ErrNoJob) {
				continue
			}
			if err != nil {
				return nil, nil, err
			}
			if j := record.Run.Find(id); j != nil && !j.State.Left {
				return record, j, nil
			}
		}
	}
	return nil, nil, ErrNoJob
}

// Read returns a Run's record, with what its running activities have stored so far.
func (s *Store) Read(ctx context.Context, workflow string) (*Record, error) {
	record := &Record{}
	for event, err := range s.history(ctx, workflow) {
		if err == nil {
			err = record.apply(s, event)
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
		return record, nil
	}
	return record, s.addCheckpoints(ctx, workflow, record)
}

func (s *Store) addCheckpoints(ctx context.Context, workflow string, record *Record) error {
	description, err := s.Client.DescribeWorkflowExecution(ctx, workflow, record.RunID)
	for _, pending := range description.GetPendingActivities() {
		if pending.GetActivityType().GetName() == job.AdvanceActivity {
			progress, err := unpack[job.Progress](s, pending.GetHeartbeatDetails())
			if err != nil {
				return err
			}
			record.update(progress)
		} else if failure := pending.GetLastFailure(); failure != nil {
			record.Trouble = &job.Attempt{
				Number: int(pending.GetAttempt()) - 1, Time: pending.GetLastAttemptCompleteTime().AsTime(), Error: failure.GetMessage(),
			}
		}
	}
	return err
}

func (r *Record) apply(s *Store, event *historypb.HistoryEvent) (err error) {
	var progress job.Progress
	switch at := event.GetEventTime().AsTime(); event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		started := event.GetWorkflowExecutionStartedEventAttributes()
		if started.GetWorkflowType().GetName() != job.RunWorkflow {
			return ErrNoJob
		}
		*r = Record{RunID: started.GetOriginalExecutionRunId(), Controlled: map[string]time.Time{}, advances: map[int64]bool{}}
		r.Run, err = unpack[*job.Run](s, started.GetInput())
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		err = r.scheduled(s, event)
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		if completed := event.GetActivityTaskCompletedEventAttributes(); r.advances[completed.GetScheduledEventId()] {
			progress, err = unpack[job.Progress](s, completed.GetResult())
		}
	case enumspb.EVENT_TYPE_MARKER_RECORDED:
		// Of a Run's local activities, only Begin has a result.
		progress, err = unpack[job.Progress](s, event.GetMarkerRecordedEventAttributes().GetDetails()["result"])
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		progress = r.signalled(s, event.GetWorkflowExecutionSignaledEventAttributes(), at)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED:
		r.removeAll(at)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		r.Closed, r.Aborted = true, true
		if !r.Rescuable() {
			r.removeAll(at)
		}
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		r.Closed = true
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
		r.continued = true
	default:
	}
	r.update(progress)
	return err
}

// Rescuable reports whether the queue will start the workflow again: see Store.Rescue.
func (r *Record) Rescuable() bool { return r.Aborted && r.Run.Shared() && r.Run.Spec.Ticketed }

// scheduled takes the jobs as the workflow handed them to Advance.
func (r *Record) scheduled(s *Store, event *historypb.HistoryEvent) error {
	scheduled := event.GetActivityTaskScheduledEventAttributes()
	if scheduled.GetActivityType().GetName() != job.AdvanceActivity {
		return nil
	}
	r.advances[event.GetEventId()] = true
	turn, err := unpack[job.Turn](s, scheduled.GetInput())
	r.Run.Spec = turn.Spec
	for _, line := range turn.Lines {
		for _, handed := range line {
			if j := r.Run.Find(handed.ID); j.State.Status != job.Removed {
				*j = *handed
			}
		}
	}
	return err
}

// signalled ignores a signal that it can't read, as the workflow does.
func (r *Record) signalled(s *Store, signal *historypb.WorkflowExecutionSignaledEventAttributes, at time.Time) (progress job.Progress) {
	switch signal.GetSignalName() {
	case job.JoinSignal:
		jobs, _ := unpack[[]*job.Job](s, signal.GetInput())
		r.Run.Join(jobs)
	case job.ProgressSignal:
		progress, _ = unpack[job.Progress](s, signal.GetInput())
	case job.ControlSignal:
		// Other controls show when the workflow next hands the job on, which it does at once.
		control, _ := unpack[job.Control](s, signal.GetInput())
		r.Controlled[control.Job] = at
		if j := r.Run.Find(control.Job); j != nil && (control.Action == job.Remove || j.State.Status == job.Broken) {
			r.Run.Obey(j, control, at)
		}
	}
	return progress
}

func (r *Record) update(progress job.Progress) {
	for _, u := range progress {
		switch j := r.Run.Find(u.Job); {
		case j == nil:
		case j.State.Status == job.Removed:
			j.State.Left, j.State.Steps = j.State.Left || u.State.Left, u.State.Steps
		case u.State.Seq > j.State.Seq:
			j.State = u.State
		}
	}
}

func (r *Record) removeAll(at time.Time) {
	for _, j := range r.Run.Jobs {
		if !j.State.Left {
			r.Run.Obey(j, job.Control{Action: job.Remove}, at)
		}
	}
}
