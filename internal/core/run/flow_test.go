package run_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/undercover/undercover/internal/core/history"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
	"github.com/undercover/undercover/internal/data/value"
)

// flow stands for a Run workflow and its history. Whatever its machine is given also goes, as the
// events that Temporal would write, to a reader, which must come to the same commands and the same jobs.
type flow struct {
	*world
	id      string
	machine *run.Machine
	reader  *history.Reader
	// read holds the commands that the reader has come to since they were last compared.
	read    []string
	eventID int64

	// inbox has the events that the workflow has yet to take in.
	inbox                   []run.Event
	begun, draining, closed bool
	tasks                   []*task
	waits                   []int
	answers                 []run.Answered
	notices                 []job.Notice
}

var payloads = converter.GetDefaultDataConverter()

// stored returns a value as it is after Temporal has carried it.
func stored[T any](v T) T {
	v, err := job.Unpack[T](job.Pack(v))
	if err != nil {
		panic(err)
	}
	return v
}

func (f *flow) encode(v any) *commonpb.Payloads {
	encoded, err := payloads.ToPayloads(v)
	require.NoError(f, err)
	return encoded
}

func describe(commands []run.Command) (texts []string) {
	for _, command := range commands {
		texts = append(texts, fmt.Sprintf("%T %s", command, job.Marshal(command)))
	}
	return texts
}

// begin starts a run.
func (f *flow) begin(input *job.Run) {
	*f = flow{world: f.world, id: input.WorkflowID(), machine: run.New(stored(input)), reader: history.NewReader(stored(input), payloads)}
	f.reader.Commands = func(commands []run.Command) { f.read = append(f.read, describe(commands)...) }
}

func (f *flow) record(kind enumspb.EventType, event *historypb.HistoryEvent) {
	f.eventID++
	event.EventId, event.EventType, event.EventTime = f.eventID, kind, timestamppb.New(f.now)
	require.NoError(f, f.reader.Add(event))
}

func (f *flow) view() *job.Run {
	view, err := f.reader.Run(nil)
	require.NoError(f, err)
	return view
}

func (f *flow) signal(name string, v any) {
	if f.closed {
		return
	}
	f.inbox = append(f.inbox, run.FromSignal(name, job.Pack(v)))
	f.record(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowExecutionSignaledEventAttributes{
		WorkflowExecutionSignaledEventAttributes: &historypb.WorkflowExecutionSignaledEventAttributes{SignalName: name, Input: f.encode(job.Pack(v))},
	}})
}

func (f *flow) mark(name string, details map[string]*commonpb.Payloads) {
	f.record(enumspb.EVENT_TYPE_MARKER_RECORDED, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_MarkerRecordedEventAttributes{
		MarkerRecordedEventAttributes: &historypb.MarkerRecordedEventAttributes{MarkerName: name, Details: details},
	}})
}

func (f *flow) moves() (moves []func()) {
	if f.closed {
		return nil
	}
	if !f.begun || len(f.inbox)+len(f.answers) > 0 {
		moves = append(moves, f.workflowTask)
	} else if len(f.notices) == 0 && f.machine.Over() {
		return []func(){func() { f.closed = true }}
	} else if len(f.notices) == 0 && f.draining && f.machine.Idle() {
		return []func(){func() { f.begin(f.machine.Run) }}
	}
	if len(f.notices) > 0 {
		moves = append(moves, func() {
			f.tell(f.notices[0])
			if !f.chance(5) {
				f.notices = f.notices[1:]
			}
		})
	}
	for i, number := range f.waits {
		moves = append(moves, func() {
			f.waits, f.answers = slices.Delete(f.waits, i, i+1), append(f.answers, run.Answered{Wait: number, Answer: job.Answer{Value: value.Store(f.chance(2))}})
		})
	}
	for _, t := range f.tasks {
		moves = append(moves, t.moves()...)
	}
	return moves
}

func (f *flow) workflowTask() {
	f.now, f.draining = f.now.Add(time.Second), f.draining || f.chance(12)
	f.record(enumspb.EVENT_TYPE_WORKFLOW_TASK_STARTED, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowTaskStartedEventAttributes{
		WorkflowTaskStartedEventAttributes: &historypb.WorkflowTaskStartedEventAttributes{SuggestContinueAsNew: f.draining},
	}})
	if f.chance(8) {
		f.record(enumspb.EVENT_TYPE_WORKFLOW_TASK_TIMED_OUT, &historypb.HistoryEvent{}) // its worker has died
		return
	}
	f.record(enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED, &historypb.HistoryEvent{})
	// A workflow has a channel for each kind of event, and so loses their order.
	events := f.inbox
	slices.SortStableFunc(events, func(a, b run.Event) int { return cmp.Compare(fmt.Sprintf("%T", b), fmt.Sprintf("%T", a)) })
	f.begun, f.inbox = true, nil
	f.apply(events...)
	for ; len(f.answers) > 0; f.answers = f.answers[1:] {
		f.mark("SideEffect", map[string]*commonpb.Payloads{"data": f.encode(job.Pack(f.answers[0]))})
		f.apply(f.answers[0])
	}
	require.Empty(f, f.machine.Apply(run.Batch{Now: f.now, Draining: f.draining}), "a batch without events has changed something")
	require.Equal(f, string(job.Marshal(f.machine.Preview(nil, nil, f.now))), string(job.Marshal(f.view())))
}

func (f *flow) apply(events ...run.Event) {
	commands := f.machine.Apply(run.Batch{Events: events, Now: f.now, Draining: f.draining})
	require.Equal(f, describe(commands), f.read)
	f.read = nil
	var local *task
	for _, command := range commands {
		switch c := command.(type) {
		case run.Execute:
			if t := f.schedule(stored(c.Task)); c.Local {
				local = t
			}
		case run.Wait:
			f.waits = append(f.waits, c.Number)
		case run.Notify:
			f.notices = append(f.notices, stored(c.Notice))
		case run.Forward:
			f.post(c.Job, job.ControlSignal, c.Control)
		case run.Interrupt, run.CancelWait:
			// Either may come too late, so the task or wait ends as it would have.
		}
	}
	if local != nil {
		local.work(local.Sequences[0])
		f.tasks = slices.DeleteFunc(f.tasks, func(t *task) bool { return t == local })
		f.mark("LocalActivity", map[string]*commonpb.Payloads{
			"data": f.encode(map[string]string{"ActivityType": job.ExecuteLocalActivity}), "result": f.encode(job.Pack(local.released)),
		})
		f.apply(run.Finished{Task: local.Number, Progress: stored(local.released)})
	}
}
