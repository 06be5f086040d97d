package e2e

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/core/history"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func historyOf(t *testing.T, temporal client.Client, id, runID string) (events []*historypb.HistoryEvent) {
	t.Helper()
	for pages := temporal.GetWorkflowHistory(t.Context(), id, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		require.NoError(t, err)
		events = append(events, event)
	}
	return events
}

// requireReadersAgree reads the history of every Run on a server. Each task that a workflow has
// scheduled must be one that the reader's machine asks for.
func requireReadersAgree(t *testing.T, temporal client.Client) {
	t.Helper()
	compared := 0
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = '" + job.RunWorkflow + "'"}
	for more := true; more; more = len(request.GetNextPageToken()) > 0 {
		listed, err := temporal.ListWorkflow(t.Context(), request)
		require.NoError(t, err)
		for _, info := range listed.GetExecutions() {
			compared += compareTasks(t, historyOf(t, temporal, info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()))
		}
		request.NextPageToken = listed.GetNextPageToken()
	}
	require.Positive(t, compared)
}

func compareTasks(t *testing.T, events []*historypb.HistoryEvent) (compared int) {
	payloads := converter.GetDefaultDataConverter()
	input, err := job.Decode[*job.Run](payloads, events[0].GetWorkflowExecutionStartedEventAttributes().GetInput())
	require.NoError(t, err)
	if input.Version != job.RunVersion {
		return 0
	}
	asked := map[string]string{}
	reader := history.NewReader(input, payloads)
	reader.Commands = func(commands []run.Command) {
		for _, command := range commands {
			if execute, ok := command.(run.Execute); ok {
				asked[job.TaskID(execute.Number)] = string(job.Marshal(execute.Task))
			}
		}
	}
	for _, event := range events {
		require.NoError(t, reader.Add(event))
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled.GetActivityType().GetName() == job.ExecuteActivity {
			task, err := job.Decode[job.Task](payloads, scheduled.GetInput())
			require.NoError(t, err)
			require.JSONEq(t, string(job.Marshal(task)), asked[scheduled.GetActivityId()], "%s, event %d", input.WorkflowID(), event.GetEventId())
			compared++
		}
	}
	return compared
}

// stealWorkflowTask takes a workflow's task as a worker would that then dies. It hands back those of other workflows.
func stealWorkflowTask(t *testing.T, temporal client.Client, id string) {
	ctx, cancel := context.WithTimeout(t.Context(), hubtest.Patience)
	defer cancel()
	var others [][]byte
	for {
		task, err := temporal.WorkflowService().PollWorkflowTaskQueue(ctx, &workflowservice.PollWorkflowTaskQueueRequest{
			Namespace: client.DefaultNamespace, TaskQueue: &taskqueuepb.TaskQueue{Name: string(job.DefaultHub)},
		})
		require.NoError(t, err)
		if task.GetWorkflowExecution().GetWorkflowId() == id {
			break
		}
		others = append(others, task.GetTaskToken())
	}
	for _, token := range others {
		// It fails only if the task has timed out meanwhile.
		_, _ = temporal.WorkflowService().RespondWorkflowTaskFailed(ctx, &workflowservice.RespondWorkflowTaskFailedRequest{
			Namespace: client.DefaultNamespace, TaskToken: token, Cause: enumspb.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
		})
	}
}

func TestAJobThatJoinsDuringAWorkflowTaskIsFound(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, "agents: {ordered: {order_by: x, output: 1}}").Serve("--only", "api")
	temporal := hub.Client()
	home := job.Home(ndjson(t, hub, "ordered", 200, func(int) string { return "{}" })[0].ID)

	stealWorkflowTask(t, temporal, home)
	joining := &job.Job{ID: job.MemberID(home, 200), State: job.NewState("")}
	require.NoError(t, temporal.SignalWorkflow(t.Context(), home, "", job.JoinSignal, job.Pack([]*job.Job{joining})))

	require.Equal(t, joining.ID, hub.Job(joining.ID).ID)
	require.Equal(t, http.StatusNotFound, hub.Operate(http.MethodGet, "/jobs/"+job.MemberID(home, 201), "").Status)
}
