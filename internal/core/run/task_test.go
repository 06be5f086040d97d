package run_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
)

// task stands for an Execute activity.
type task struct {
	*flow
	job.Task
	scheduled int64
	released  job.Progress
}

func (f *flow) schedule(input job.Task) *task {
	f.record(enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_ActivityTaskScheduledEventAttributes{
		ActivityTaskScheduledEventAttributes: &historypb.ActivityTaskScheduledEventAttributes{
			ActivityId: job.TaskID(input.Number), ActivityType: &commonpb.ActivityType{Name: job.ExecuteActivity},
		},
	}})
	t := &task{flow: f, Task: input, scheduled: f.eventID}
	for _, j := range slices.Concat(input.Sequences...) {
		require.Nil(f, f.facts[j.ID].worker, "two tasks have %s", j.ID)
		f.facts[j.ID].worker = t
	}
	f.tasks = append(f.tasks, t)
	return t
}

func (t *task) has(j *job.Job) bool { return t.facts[j.ID].worker == t }

func (t *task) moves() (moves []func()) {
	for _, sequence := range t.Sequences {
		if slices.ContainsFunc(sequence, t.has) {
			moves = append(moves, func() {
				if len(t.released) == 0 && t.chance(10) {
					t.timeOut()
				} else {
					t.work(sequence)
				}
			})
		}
	}
	if len(moves) == 0 {
		return []func(){t.complete}
	}
	return moves
}

// work takes the next job of a sequence as far as one step, or hands it back.
func (t *task) work(sequence []*job.Job) {
	at := slices.IndexFunc(sequence, t.has)
	j := sequence[at]
	j.State.Seq++
	if queued := j.State.Status == job.Queued; queued && (at > 0 && sequence[at-1].State.Status != job.Done || t.chance(6)) {
		t.release(j)
		return
	} else if queued {
		j.State.Settle()
	}
	for again := true; again && !j.State.Leaving && (j.State.Status == job.Running || j.State.Status == job.Retrying); again = t.Shared && j.State.Smooth() && !t.chance(3) {
		t.step(j)
	}
	if stays := j.State.Status.Ended() || j.State.Smooth() && !j.State.Leaving || j.State.Rests() && !t.chance(3); t.Shared && !stays {
		t.facts[j.ID].worker, j.State.Leaving = nil, false
		t.start(j)
		j.State = job.State{Status: j.State.Status, Seq: j.State.Seq + 1, Moved: true}
	}
	t.release(j)
}

// step does what the interpreter might: the first strand does the effects, and a second may wait beside it.
func (t *task) step(j *job.Job) {
	state := &j.State
	defer state.Settle()
	state.Strands = slices.DeleteFunc(state.Strands, func(s job.Strand) bool { return s.Branch != "" && s.Answer != nil })
	main := &state.Strands[0]
	if main.Cursor == nil {
		main.Cursor = []job.Frame{{}}
	}
	if step := &main.Cursor[0].Step; main.Status != job.Waiting && *step < stepsEach {
		t.effect(j, *step)
		main.Status, main.Await, main.Answer = job.Running, nil, nil
		switch {
		case t.chance(6):
			main.Status, main.Tries = job.Retrying, job.Tries{Since: t.now, Next: t.now.Add(time.Minute), Backlog: pick(t.world, []string{"", "out"})}
		case t.chance(6):
			main.Status, main.Error = job.Broken, &job.Failure{Message: "refused"}
		case t.chance(6):
			main.Status, main.Await = job.Waiting, &job.Await{Until: t.now}
		case len(state.Strands) == 1 && t.chance(6):
			state.Strands = append(state.Strands, job.Strand{Branch: "side", Status: job.Waiting, Await: &job.Await{Until: t.now}})
		default:
			*step++
			t.facts[j.ID].steps++
		}
	}
	if main = &state.Strands[0]; main.Cursor[0].Step == stepsEach && len(state.Strands) == 1 {
		state.Status, state.Strands = job.Done, nil
	} else if main.Cursor[0].Step == stepsEach {
		main.Status, main.Await = job.Waiting, &job.Await{Until: t.now.Add(time.Duration(state.Seq))}
	}
}

func (t *task) release(j *job.Job) {
	t.facts[j.ID].worker = nil
	t.released = append(t.released, job.Update{Task: t.Number, Job: j.ID, State: j.State, Released: true})
	if t.Shared && t.chance(2) {
		t.post(t.id, job.ProgressSignal, slices.Clone(t.released))
	}
}

func (t *task) complete() {
	t.end(run.Finished{Task: t.Number, Progress: stored(t.released)})
	t.record(enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_ActivityTaskCompletedEventAttributes{
		ActivityTaskCompletedEventAttributes: &historypb.ActivityTaskCompletedEventAttributes{ScheduledEventId: t.scheduled, Result: t.encode(job.Pack(t.released))},
	}})
}

// timeOut ends a task that has done nothing.
func (t *task) timeOut() {
	for _, j := range slices.Concat(t.Sequences...) {
		t.facts[j.ID].worker = nil
	}
	t.end(run.Finished{Task: t.Number})
	t.record(enumspb.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_ActivityTaskTimedOutEventAttributes{
		ActivityTaskTimedOutEventAttributes: &historypb.ActivityTaskTimedOutEventAttributes{ScheduledEventId: t.scheduled},
	}})
}

func (t *task) end(finished run.Finished) {
	t.tasks, t.inbox = slices.DeleteFunc(t.tasks, func(other *task) bool { return other == t }), append(t.inbox, finished)
}
