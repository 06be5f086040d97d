// Package history follows a Run from its history. It finds the events that the workflow gave its
// machine, in the same batches, and gives them to a machine of its own.
package history

import (
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
)

// Reader takes the events of one run of a workflow, in order.
type Reader struct {
	// Commands, if it is set, is told what the workflow must have done.
	Commands func([]run.Command)

	converter converter.DataConverter
	machine   *run.Machine
	// pending are the events that no workflow task has taken in yet, and latest is when the last of them came.
	pending []run.Event
	latest  time.Time
	// started is the latest workflow task. It may fail, and then another takes in the same events.
	started run.Batch
	// tasks has the number of each task by the id of the event that scheduled it, and local that of the local one.
	tasks map[int64]int
	local int
}

// NewReader begins with the workflow's input. The converter is the client's, whose codec has encoded the history.
func NewReader(input *job.Run, c converter.DataConverter) *Reader {
	return &Reader{converter: c, machine: run.New(input), tasks: map[int64]int{}}
}

// Add takes the next event.
func (r *Reader) Add(event *historypb.HistoryEvent) error {
	switch at := event.GetEventTime().AsTime(); event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_TASK_STARTED:
		r.started = run.Batch{Now: at, Draining: event.GetWorkflowTaskStartedEventAttributes().GetSuggestContinueAsNew()}
	case enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
		r.apply(r.pending...)
		r.pending = nil
	case enumspb.EVENT_TYPE_MARKER_RECORDED:
		return r.marker(event.GetMarkerRecordedEventAttributes())
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled.GetActivityType().GetName() == job.ExecuteActivity {
			r.tasks[event.GetEventId()] = job.TaskNumber(scheduled.GetActivityId())
		}
	default:
		if brought := r.eventOf(event); brought != nil {
			r.pending, r.latest = append(r.pending, brought), at
		}
	}
	return nil
}

func (r *Reader) apply(events ...run.Event) {
	batch := r.started
	batch.Events = events
	commands := r.machine.Apply(batch)
	for _, command := range commands {
		if execute, ok := command.(run.Execute); ok && execute.Local {
			r.local = execute.Number
		}
	}
	if r.Commands != nil {
		r.Commands(commands)
	}
}

// eventOf returns the machine's event for one that came from outside the workflow, or nil.
func (r *Reader) eventOf(event *historypb.HistoryEvent) run.Event {
	var finished run.Finished
	switch event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		var payload job.Payload
		if r.converter.FromPayloads(signal.GetInput(), &payload) != nil {
			return nil
		}
		return run.FromSignal(signal.GetSignalName(), payload)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED:
		return run.Cancelled{}
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := event.GetActivityTaskCompletedEventAttributes()
		finished.Task = r.tasks[completed.GetScheduledEventId()]
		if finished.Task != 0 {
			finished.Progress, _ = job.Decode[job.Progress](r.converter, completed.GetResult()) // the workflow passes over it too
		}
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		failed := event.GetActivityTaskFailedEventAttributes()
		finished.Task, finished.Refused = r.tasks[failed.GetScheduledEventId()], failed.GetRetryState() == enumspb.RETRY_STATE_NON_RETRYABLE_FAILURE
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		finished.Task = r.tasks[event.GetActivityTaskTimedOutEventAttributes().GetScheduledEventId()]
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_CANCELED:
		finished.Task = r.tasks[event.GetActivityTaskCanceledEventAttributes().GetScheduledEventId()]
	default:
	}
	if finished.Task == 0 {
		return nil
	}
	return finished
}

// marker takes the answer of a wait, or the end of the local task. Their names and details are the Go SDK's.
func (r *Reader) marker(marker *historypb.MarkerRecordedEventAttributes) error {
	details := marker.GetDetails()
	switch marker.GetMarkerName() {
	case "SideEffect":
		answered, err := job.Decode[run.Answered](r.converter, details["data"])
		r.apply(answered)
		return err
	case "LocalActivity":
		var activity struct{ ActivityType string }
		if r.local == 0 {
			return nil
		} else if err := r.converter.FromPayloads(details["data"], &activity); err != nil || activity.ActivityType != job.ExecuteLocalActivity {
			return err
		}
		finished := run.Finished{Task: r.local}
		r.local = 0
		var err error
		finished.Progress, err = job.Decode[job.Progress](r.converter, details["result"])
		r.apply(finished)
		return err
	}
	return nil
}

// Run returns the jobs as they stand, with the checkpoints of the activities that are running.
func (r *Reader) Run(running []*workflowpb.PendingActivityInfo) (*job.Run, error) {
	var checkpoints job.Progress
	for _, activity := range running {
		if activity.GetActivityType().GetName() == job.ExecuteActivity {
			progress, err := job.Decode[job.Progress](r.converter, activity.GetHeartbeatDetails())
			if err != nil {
				return nil, err
			}
			checkpoints = append(checkpoints, progress...)
		}
	}
	return r.machine.Preview(r.pending, checkpoints, r.latest), nil
}
