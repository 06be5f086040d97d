package upgrade

import (
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/core/job"
)

// Reader follows an old run from its history, as that release did.
type Reader struct {
	converter converter.DataConverter
	run       *oldRun
	// advances holds the ids of the events that scheduled the Advance activity.
	advances map[int64]bool
}

// NewReader begins with the workflow's input.
func NewReader(input *commonpb.Payloads, c converter.DataConverter) (*Reader, error) {
	run, err := job.Decode[*oldRun](c, input)
	return &Reader{converter: c, run: run, advances: map[int64]bool{}}, err
}

// Add takes the next event.
func (r *Reader) Add(event *historypb.HistoryEvent) (err error) {
	var news progress
	switch at := event.GetEventTime().AsTime(); event.GetEventType() {
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		err = r.scheduled(event)
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		if completed := event.GetActivityTaskCompletedEventAttributes(); r.advances[completed.GetScheduledEventId()] {
			news, err = job.Decode[progress](r.converter, completed.GetResult())
		}
	case enumspb.EVENT_TYPE_MARKER_RECORDED:
		// Of a Run's local activities, only Begin has a result.
		news, err = job.Decode[progress](r.converter, event.GetMarkerRecordedEventAttributes().GetDetails()["result"])
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		news = r.signalled(event.GetWorkflowExecutionSignaledEventAttributes(), at)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED:
		r.removeAll(at)
	default:
	}
	r.update(news)
	return err
}

// Run returns the jobs as they stand, in today's format, with the checkpoints of the activities that are running.
func (r *Reader) Run(running []*workflowpb.PendingActivityInfo) (*job.Run, error) {
	for _, activity := range running {
		if activity.GetActivityType().GetName() == advanceActivity {
			checkpoint, err := job.Decode[progress](r.converter, activity.GetHeartbeatDetails())
			if err != nil {
				return nil, err
			}
			r.update(checkpoint)
		}
	}
	return r.run.current(), nil
}

// scheduled takes the jobs as the workflow handed them to Advance.
func (r *Reader) scheduled(event *historypb.HistoryEvent) error {
	scheduled := event.GetActivityTaskScheduledEventAttributes()
	if scheduled.GetActivityType().GetName() != advanceActivity {
		return nil
	}
	r.advances[event.GetEventId()] = true
	t, err := job.Decode[turn](r.converter, scheduled.GetInput())
	r.run.Spec = t.Spec
	for _, line := range t.Sequences {
		for _, handed := range line {
			if j := r.run.Find(handed.ID); j.State.Status != job.Removed {
				*j = *handed
			}
		}
	}
	return err
}

// signalled ignores a signal that it can't read, as the workflow does.
func (r *Reader) signalled(signal *historypb.WorkflowExecutionSignaledEventAttributes, at time.Time) (news progress) {
	switch signal.GetSignalName() {
	case job.JoinSignal:
		jobs, _ := job.Decode[[]*oldJob](r.converter, signal.GetInput())
		r.run.Join(jobs)
	case job.ProgressSignal:
		news, _ = job.Decode[progress](r.converter, signal.GetInput())
	case job.ControlSignal:
		// Other controls show when the workflow next hands the job on, which it does at once.
		control, _ := job.Decode[job.Control](r.converter, signal.GetInput())
		if j := r.run.Find(control.Job); j != nil && (control.Action == job.Remove || j.State.Status == job.Broken) {
			r.run.Obey(j, control, at)
		}
	}
	return news
}

func (r *Reader) update(news progress) {
	for _, u := range news {
		switch j := r.run.Find(u.Job); {
		case j == nil:
		case j.State.Status == job.Removed:
			j.State.Moved, j.State.Steps = j.State.Moved || u.State.Moved, u.State.Steps
		case u.State.Seq > j.State.Seq:
			j.State = u.State
		}
	}
}

func (r *Reader) removeAll(at time.Time) {
	for _, j := range r.run.Jobs {
		if !j.State.Moved {
			r.run.Obey(j, job.Control{Action: job.Remove}, at)
		}
	}
}
