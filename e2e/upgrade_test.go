package e2e

import (
	"archive/tar"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/hubtest"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/worker"
)

var record = flag.String("record", "", "record a data folder and its histories under this release's name")

// storedConfig is the config of the stored data folders. Its waits and retries outlast any test of them.
const storedConfig = `
connectors:
  out: {http: "${ env.RECEIVER }", retry: {delay: 1h, for: 9999d}}
  broker: {amqp: "amqp://${ env.NO_BROKER }"}
agents:
  paused: {queue: SYNC_QUEUE_1, steps: [{call: out, path: /paused, body: "${ input }"}]}
  ordered: {order_by: "${ input.by }", steps: [{call: out, path: /ordered}, {call: out, path: "/${ input.path }"}]}
  looping: {steps: [{for_each: [fine, down, fine], steps: [{call: out, path: "/${ item }"}]}]}
  waiting: {steps: [{id: w, wait: answer, correlate: x}], output: "${ steps.w.body }"}
  answer: {correlate: x}
  listener: {consume: {connector: broker, address: events, format: eventmsg}}
  nightly: {schedule: {every: 3650d}, output: 1}
`

const storedBacklog = 1100

var workflowTypes = []string{job.RunWorkflow, job.QueueWorkflow, job.PageWorkflow, job.MailboxWorkflow, job.TickWorkflow, job.ConsumerWorkflow}

// TestRecordARelease makes what later releases are tested against. It runs only with -record.
func TestRecordARelease(t *testing.T) {
	if *record == "" {
		return
	}
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if status, ok := map[string]int{"/bad": 400, "/down": 503}[call.URI]; ok {
			w.WriteHeader(status)
		}
	})
	hub := hubtest.Start(t, storedConfig, "RECEIVER", receiver.URL, "NO_BROKER", hubtest.FreeAddress(t), "UNDERCOVER_RETENTION", "9999d")
	hub.Run("queues", "pause", "SYNC_QUEUE_1")
	ndjson(t, hub, "paused", storedBacklog, func(n int) string { return fmt.Sprint(n) })
	ordered := ndjson(t, hub, "ordered", 3, func(n int) string { return fmt.Sprintf(`{"by":%d,"path":%q}`, n%2, []string{"bad", "fine", "fine"}[n]) })
	hub.Await(ordered[0].ID, job.Broken)
	hub.Await(ordered[1].ID, job.Done)
	hub.Await(hub.Send("looping", ""), job.Retrying)
	hub.Await(hub.Send("waiting", ""), job.Waiting)
	temporal := hub.Client()
	require.NoError(t, temporal.ScheduleClient().GetHandle(t.Context(), "undercover/nightly").Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	hub.AwaitJobs("agent=nightly&status=done", 1)

	var listed *workflowservice.ListWorkflowExecutionsResponse
	hubtest.Eventually(t, "a workflow of every type", func() bool {
		listed, _ = temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
		return !slices.ContainsFunc(workflowTypes, func(kind string) bool { return !strings.Contains(listed.String(), kind) })
	})
	dir := filepath.Join("testdata", "releases", *record)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for n, info := range listed.GetExecutions() {
		var history historypb.History
		for events := temporal.GetWorkflowHistory(t.Context(), info.GetExecution().GetWorkflowId(), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(t, err)
			history.Events = append(history.Events, event)
		}
		history.Events[0].GetWorkflowExecutionStartedEventAttributes().WorkflowId = info.GetExecution().GetWorkflowId()
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history)
		require.NoError(t, err)
		writeGzip(t, filepath.Join(dir, fmt.Sprintf("%s-%d.json.gz", info.GetType().GetName(), n)), func(w io.Writer) error { _, err := w.Write(data); return err })
	}
	require.Zero(t, hub.Signal(os.Interrupt))
	writeGzip(t, filepath.Join(dir, "data.tar.gz"), func(w io.Writer) error {
		archive := tar.NewWriter(w)
		require.NoError(t, archive.AddFS(os.DirFS(filepath.Join(hub.Dir, ".undercover"))))
		return archive.Close()
	})
}

func writeGzip(t *testing.T, path string, write func(io.Writer) error) {
	file, err := os.Create(path)
	require.NoError(t, err)
	zipper := gzip.NewWriter(file)
	require.NoError(t, write(zipper))
	require.NoError(t, zipper.Close())
	require.NoError(t, file.Close())
}

// eachStored opens the files of every recorded release that match a pattern.
func eachStored(t *testing.T, pattern string, read func(t *testing.T, content io.Reader)) {
	paths, err := filepath.Glob(filepath.Join("testdata", "releases", "*", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			file, err := os.Open(path)
			require.NoError(t, err)
			defer file.Close()
			content, err := gzip.NewReader(file)
			require.NoError(t, err)
			read(t, content)
		})
	}
}

func TestStoredHistoriesReplay(t *testing.T) {
	t.Parallel()
	replayer := sdkworker.NewWorkflowReplayer()
	worker.RegisterWorkflows(replayer)
	for _, kind := range workflowTypes {
		eachStored(t, kind+"-*.json.gz", func(t *testing.T, content io.Reader) {
			history, err := client.HistoryFromJSON(content, client.HistoryJSONOptions{})
			require.NoError(t, err)
			started := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
			require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(nil, history, sdkworker.ReplayWorkflowHistoryOptions{
				OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()},
			}))
		})
	}
}

func TestAStoredDataFolderOpens(t *testing.T) {
	t.Parallel()
	eachStored(t, "data.tar.gz", func(t *testing.T, content io.Reader) {
		receiver := hubtest.NewReceiver(t, nil)
		hub := hubtest.New(t, storedConfig, "RECEIVER", receiver.URL, "NO_BROKER", hubtest.FreeAddress(t), "UNDERCOVER_RETENTION", "9999d")
		archive := tar.NewReader(content)
		for header, err := archive.Next(); err != io.EOF; header, err = archive.Next() { //nolint:errorlint // Next returns it unwrapped.
			require.NoError(t, err)
			data, err := io.ReadAll(archive)
			require.NoError(t, err)
			hub.WriteFile(filepath.Join(".undercover", header.Name), string(data))
		}
		hub.Serve()
		require.Equal(t, storedBacklog, hub.Queue("SYNC_QUEUE_1").Depth)
		waiting, broken := hub.AwaitJobs("status=waiting", 1)[0], hub.AwaitJobs("status=broken", 1)[0]
		require.Equal(t, "out answered 400 Bad Request", hub.Job(broken.ID).Error.Message)

		hub.Run("queues", "resume", "SYNC_QUEUE_1")
		hub.Run("jobs", "requeue", broken.ID)
		hub.Run("jobs", "requeue", "--status", "retrying")
		hub.Send("answer", `{"granted":true}`)
		require.JSONEq(t, `{"granted":true}`, string(hub.Await(waiting.ID, job.Done).Output))
		hub.AwaitJobs("status=done&agent=ordered", 3)
		hub.AwaitJobs("status=done&agent=looping", 1)
		hubtest.Eventually(t, "the backlog", func() bool { return len(callsTo(receiver, "/paused")) >= storedBacklog })
		for n, call := range callsTo(receiver, "/paused") {
			require.Equal(t, fmt.Sprint(n), call.Body)
		}
		require.Len(t, callsTo(receiver, "/ordered"), 1, "a step that was done before isn't done again")
	})
}
