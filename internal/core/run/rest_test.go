package run_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
	"github.com/undercover/undercover/internal/data/value"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func sharing(states ...job.State) *run.Machine {
	stored := &job.Run{}
	for i, state := range states {
		stored.Jobs = append(stored.Jobs, &job.Job{ID: job.MemberID("w", i), State: state})
	}
	return run.New(stored)
}

// retrying is the state of a job that failed at noon.
func retrying(wait time.Duration, backlog string) job.State {
	return job.State{Status: job.Retrying, Seq: 1, Strands: []job.Strand{{Status: job.Retrying, Tries: job.Tries{Since: noon, Next: noon.Add(wait), Backlog: backlog}}}}
}

func sleeping(wait time.Duration) job.State {
	return job.State{Status: job.Waiting, Seq: 1, Strands: []job.Strand{{Status: job.Waiting, Await: &job.Await{Until: noon.Add(wait)}}}}
}

func leased(c run.Command) (ids []string) {
	for _, j := range slices.Concat(c.(run.Execute).Sequences...) {
		ids = append(ids, j.ID)
	}
	return ids
}

func TestJobsThatFailedTogetherTryAgainTogetherAndNoneEarly(t *testing.T) {
	m := sharing(retrying(10*time.Second, ""), retrying(12*time.Second, ""), retrying(20*time.Second, ""), sleeping(21*time.Second))
	first := only[run.Wait](t, apply(m))
	require.Equal(t, noon.Add(12*time.Second), first.Await.Until)

	commands := apply(m, run.Answered{Wait: first.Number})
	require.Equal(t, []string{"w~0", "w~1"}, leased(commands[0]))
	second := only[run.Wait](t, commands[1:])
	require.Equal(t, noon.Add(21*time.Second), second.Await.Until)
	require.Equal(t, []string{"w~2", "w~3"}, leased(only[run.Execute](t, apply(m, run.Answered{Wait: second.Number}))))
	require.NotNil(t, m.Jobs[3].State.Lead().Answer)
}

func TestASleepDoesntWaitForARetry(t *testing.T) {
	m := sharing(sleeping(10*time.Second), retrying(11*time.Second, ""))
	require.Equal(t, noon.Add(10*time.Second), only[run.Wait](t, apply(m)).Await.Until)
}

func TestOneJobProbesAndTheRestFollowOnceTheConnectorIsUp(t *testing.T) {
	m := sharing(retrying(time.Hour, "out"), retrying(time.Hour, "out"), retrying(time.Hour, "out"), retrying(time.Hour, "out"))
	place := apply(m)[0].(run.Wait)
	require.Equal(t, "out", place.Await.Backlog)
	require.Empty(t, apply(m, run.Controlled{Control: job.Control{Job: "w~0", Action: job.Remove}}))

	commands := apply(m, run.Answered{Wait: place.Number, Answer: job.Answer{Value: value.Doc("false")}})
	require.Equal(t, []string{"w~1"}, leased(commands[0]))
	place = only[run.Wait](t, commands[1:])
	commands = apply(m, run.Answered{Wait: place.Number, Answer: job.Answer{Value: value.Doc("true")}})
	require.Equal(t, []string{"w~2", "w~3"}, leased(commands[0]))
	only[run.CancelWait](t, commands[1:])
}

func TestARestingJobMovesBeforeItRestarts(t *testing.T) {
	m := sharing(sleeping(time.Hour), sleeping(time.Hour))
	apply(m)
	restart := job.Control{Job: "w~0", Action: job.Restart, Plan: value.Doc(`"new"`)}
	require.Empty(t, apply(m, run.Controlled{Control: restart}))
	require.Nil(t, m.Spec.Plan, "the other job keeps its steps")

	task := only[run.Execute](t, apply(m, run.Controlled{Control: job.Control{Job: "w~0", Action: job.Move}}))
	require.True(t, task.Sequences[0][0].State.Leaving)
	moved := job.Progress{{Task: task.Number, Job: "w~0", State: job.State{Status: job.Waiting, Seq: 9, Moved: true}}}
	require.Equal(t, restart, only[run.Forward](t, apply(m, run.Finished{Task: task.Number, Progress: moved}, run.Controlled{Control: restart})).Control)
}

func TestRestingJobsDontKeepAWorkflowFromContinuingAsNew(t *testing.T) {
	m := sharing(sleeping(time.Hour), sleeping(time.Hour))
	wait := only[run.Wait](t, apply(m))
	require.Equal(t, wait.Number, only[run.CancelWait](t, m.Apply(run.Batch{Draining: true})).Number)
	require.True(t, m.Idle())
	require.False(t, m.Over())
	require.Equal(t, wait.Await, only[run.Wait](t, apply(run.New(stored(m.Run)))).Await)
}
