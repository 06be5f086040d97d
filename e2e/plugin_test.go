package e2e

import (
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestUsersOwnTemporalCode(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `
agents:
  activity:
    steps:
      - {id: a, activity: Echo, task_queue: theirs, args: ["${ input }"], retry: {delay: 10ms, attempts: 2}}
    output: ${ steps.a }
  awaited:
    steps:
      - {id: w, workflow: Gate, task_queue: theirs, workflow_id: "gate-${ input.gate }", await: true}
    output: ${ steps.w }
  started:
    steps:
      - {id: w, workflow: Gate, task_queue: theirs, workflow_id: "gate-${ input.gate }"}
    output: ${ steps.w.run_id }
  open:
    steps:
      - {signal: open, workflow_id: "gate-${ input.gate }", args: ["${ input.with }"]}
`)
	theirs := sdkworker.New(hub.Client(), "theirs", sdkworker.Options{})
	theirs.RegisterActivityWithOptions(func(_ context.Context, in json.RawMessage) (json.RawMessage, error) {
		if string(in) == `{"fail":true}` {
			return nil, errors.New("out of stock")
		}
		return in, nil
	}, activity.RegisterOptions{Name: "Echo"})
	theirs.RegisterWorkflowWithOptions(func(ctx workflow.Context) (with string, err error) {
		workflow.GetSignalChannel(ctx, "open").Receive(ctx, &with)
		if with == "" {
			err = temporal.NewApplicationError("nothing came", "")
		}
		return with, err
	}, workflow.RegisterOptions{Name: "Gate"})
	require.NoError(t, theirs.Start())
	t.Cleanup(theirs.Stop)

	t.Run("activity", func(t *testing.T) {
		const exact = `{"id":9007199254740993,"price":19.990}`
		require.Equal(t, exact, string(hub.Await(hub.Send("activity", exact), job.Done).Output))
		require.Equal(t, "Echo failed: out of stock", hub.Await(hub.Send("activity", `{"fail":true}`), job.Broken).Error.Message)
	})

	t.Run("a workflow that is running counts as started", func(t *testing.T) {
		first := hub.Await(hub.Send("started", `{"gate":1}`), job.Done)
		require.Equal(t, first.Output, hub.Await(hub.Send("started", `{"gate":1}`), job.Done).Output)
	})

	t.Run("await, for a workflow of its own and one that it joins", func(t *testing.T) {
		for gate, with := range map[string]string{"good": "key", "bad": ""} {
			event := `{"gate":"` + gate + `","with":"` + with + `"}`
			ids := []string{hub.Send("awaited", event), hub.Send("awaited", event)}
			hubtest.Eventually(t, "one job to start it and one to join", func() (joined bool) {
				for _, id := range ids {
					joined = joined || hub.Job(id).Attempts > 0
				}
				return joined
			})
			hub.Await(hub.Send("open", event), job.Done)
			for _, id := range ids {
				if with == "" {
					require.Contains(t, hub.Await(id, job.Broken).Error.Message, "nothing came")
				} else {
					require.Equal(t, `"key"`, string(hub.Await(id, job.Done).Output))
				}
			}
		}
		require.Contains(t, hub.Await(hub.Send("open", `{"gate":"none"}`), job.Broken).Error.Message, `no workflow with the id "gate-none"`)
	})

	t.Run("the example program", func(t *testing.T) {
		program := hubtest.Build(t, "./examples/plugin")
		output, err := hubtest.Command(filepath.Join(hubtest.Root(), "examples", "plugin"), []string{"TEMPORAL_ADDRESS=" + hub.Temporal}, program).CombinedOutput()
		require.NoError(t, err, string(output))
		require.Contains(t, string(output), `is done: {"cents":5997,`)
		require.Contains(t, string(output), "shipped lamp for 5997 cents")

		require.Empty(t, hub.Jobs("agent=order"), "those are another hub's jobs")

		info, err := buildinfo.ReadFile(program)
		require.NoError(t, err)
		require.Contains(t, info.String(), "go.temporal.io/sdk")
		require.NotContains(t, info.String(), "go.temporal.io/server")
	})
}
