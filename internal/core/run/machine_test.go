package run_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
	"github.com/undercover/undercover/internal/data/value"
)

func apply(m *run.Machine, events ...run.Event) []run.Command {
	return m.Apply(run.Batch{Events: events})
}

func alone(ticketed bool, state job.State) *run.Machine {
	return run.New(&job.Run{Spec: job.Spec{Ticketed: ticketed}, Jobs: []*job.Job{{ID: "j", State: state, Place: job.Place{InQueue: ticketed}}}})
}

func queued() job.State {
	state := job.NewState("step")
	state.Status = job.Queued
	return state
}

func granted(number int64, jobs ...string) run.Granted {
	return run.Granted{Grant: job.Grant{Number: number, Sequences: [][]string{jobs}}}
}

func finished(task int, state job.State) run.Finished {
	return run.Finished{Task: task, Progress: job.Progress{{Task: task, Job: "j", State: state}}}
}

func only[C run.Command](t *testing.T, commands []run.Command) C {
	t.Helper()
	require.Len(t, commands, 1)
	require.IsType(t, *new(C), commands[0])
	return commands[0].(C)
}

func TestAGrantThatWasGivenBackStartsNothing(t *testing.T) {
	m := alone(true, queued())
	only[run.Execute](t, apply(m, granted(7, "j")))
	back := job.Notice{Back: []job.Holder{{Job: "j", Grant: 7}}}
	unbegun := queued()
	unbegun.Seq = 1
	require.Equal(t, back, only[run.Notify](t, apply(m, finished(1, unbegun))).Notice)
	require.Equal(t, back, only[run.Notify](t, apply(m, granted(7, "j"))).Notice)
	only[run.Execute](t, apply(m, granted(8, "j")))
}

func TestAReportCountsOnlyFromTheTaskThatHasTheJob(t *testing.T) {
	state := job.NewState("step")
	state.Seq = 5
	m := alone(false, state)
	apply(m)
	for _, stale := range []job.Update{
		{Task: 2, Job: "j", State: job.State{Status: job.Done, Seq: 9}},
		{Task: 1, Job: "j", State: job.State{Status: job.Done, Seq: 5}}, // from a task of the run before
	} {
		require.Empty(t, apply(m, run.Reported{Progress: job.Progress{stale}}))
		require.Equal(t, job.Running, m.Jobs[0].State.Status)
	}
}

func TestARemovalStandsWhicheverSideOfTheLastStepItComes(t *testing.T) {
	remove, done := run.Controlled{Control: job.Control{Job: "j", Action: job.Remove}}, finished(1, job.State{Status: job.Done, Seq: 1})
	for name, batches := range map[string][][]run.Event{
		"before": {{remove}, {done}}, "together": {{done, remove}}, "as a cancellation": {{done, run.Cancelled{}}},
	} {
		m := alone(false, job.NewState("step"))
		apply(m)
		for _, batch := range batches {
			require.Empty(t, apply(m, batch...), name)
			require.Equal(t, job.Removed, m.Preview(nil, nil, time.Time{}).Jobs[0].State.Status, name)
		}
		require.True(t, m.Over(), name)
	}
}

func TestAResultThatIsRefusedBreaksTheJob(t *testing.T) {
	m := alone(false, job.NewState("step"))
	apply(m)
	require.Empty(t, apply(m, run.Finished{Task: 1, Refused: true}))
	require.Equal(t, job.Broken, m.Jobs[0].State.Status)
	require.Contains(t, m.Jobs[0].State.Failure().Message, "limit on payloads")
}

func TestStrandsWaitAndRetrySideBySide(t *testing.T) {
	waiting := job.Strand{Branch: "b", Status: job.Waiting, Await: &job.Await{}}
	state := job.State{Status: job.Retrying, Seq: 1, Strands: []job.Strand{{Status: job.Retrying}, waiting}}
	m := alone(false, stored(state))
	commands := apply(m)
	wait, task := only[run.Wait](t, commands[:1]), only[run.Execute](t, commands[1:])

	// The answer takes the job back from a task that only waits to retry.
	require.Equal(t, task.Number, only[run.Interrupt](t, apply(m, run.Answered{Wait: wait.Number, Answer: job.Answer{Value: value.Doc("1")}})).Task)
	again := only[run.Execute](t, apply(m, run.Finished{Task: task.Number})).Sequences[0][0].State
	require.Equal(t, job.Retrying, again.Strand("").Status)
	require.Equal(t, "1", string(again.Strand("b").Answer.Value))
}

func TestAWaitThatNoStrandWantsIsCancelled(t *testing.T) {
	m := alone(false, job.State{Status: job.Waiting, Seq: 1, Strands: []job.Strand{{Status: job.Waiting, Await: &job.Await{}}}})
	wait := only[run.Wait](t, apply(m))
	require.Equal(t, wait.Number, only[run.CancelWait](t, apply(m, run.Controlled{Control: job.Control{Job: "j", Action: job.Remove}})).Number)
	require.Empty(t, apply(m, run.Answered{Wait: wait.Number}))
	require.True(t, m.Over())
}

func TestAPreviewShowsACheckpointAndChangesNothing(t *testing.T) {
	m := alone(false, job.NewState("first"))
	apply(m)
	later := job.NewState("second")
	later.Seq = 1
	require.Equal(t, "second", m.Preview(nil, job.Progress{{Task: 1, Job: "j", State: later}}, time.Time{}).Jobs[0].State.Lead().Next)
	require.Equal(t, job.NewState("first"), m.Jobs[0].State)
}
