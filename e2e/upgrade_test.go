package e2e

import (
	"archive/tar"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/worker"
)

var record = flag.String("record", "", "record a data folder and its histories under this release's name")

var released = flag.String("released", "", "the path of an earlier release's binary, to upgrade a cluster from")

// storedConfig is the config of the data folder of 0.1.0. Its waits and retries outlast any test of them.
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

// TestRecordARelease makes what later releases are tested against: a busy hub's histories, and its
// data folder after a kill and after a clean stop. It runs only with -record.
func TestRecordARelease(t *testing.T) {
	if *record == "" {
		return
	}
	dir := filepath.Join("testdata", "releases", *record)
	require.NoError(t, os.Mkdir(dir, 0o755))
	for name, signal := range map[string]os.Signal{"killed": os.Kill, "stopped": os.Interrupt} {
		receiver := busyReceiver(t)
		hub := hubtest.Start(t, busyConfig, "RECEIVER", receiver.URL, "UNDERCOVER_RETENTION", "9999d")
		hub.WriteFile(busyFile, string(job.Marshal(makeBusy(t, hub, receiver))))
		if signal == os.Kill {
			recordHistories(t, hub.Client(), dir)
		}
		hub.Signal(signal)
		writeGzip(t, filepath.Join(dir, name+".tar.gz"), func(w io.Writer) error {
			archive := tar.NewWriter(w)
			require.NoError(t, archive.AddFS(os.DirFS(hub.Dir)))
			return archive.Close()
		})
	}
}

// busyFile holds the busyState of a recorded folder.
const busyFile = "busy.json"

func recordHistories(t *testing.T, temporal client.Client, dir string) {
	listed, err := temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType STARTS_WITH 'undercover.'"})
	require.NoError(t, err)
	for n, info := range listed.GetExecutions() {
		id := info.GetExecution().GetWorkflowId()
		history := historypb.History{Events: historyOf(t, temporal, id, info.GetExecution().GetRunId())}
		// Until its first task is done, a workflow has nothing to replay.
		if len(history.GetEvents()) <= 3 {
			continue
		}
		history.Events[0].GetWorkflowExecutionStartedEventAttributes().WorkflowId = id
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history)
		require.NoError(t, err)
		writeGzip(t, filepath.Join(dir, fmt.Sprintf("%s-%d.json.gz", info.GetType().GetName(), n)), func(w io.Writer) error { _, err := w.Write(data); return err })
	}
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
		untar(t, content, filepath.Join(hub.Dir, ".undercover"))
		hub.Serve()
		require.Equal(t, storedBacklog, hub.Queue("SYNC_QUEUE_1").Depth)
		waiting, broken := hub.AwaitJobs("status=waiting", 1)[0], hub.AwaitJobs("status=broken", 1)[0]
		require.Equal(t, "out answered 400 Bad Request", hub.Job(broken.ID).Error.Message)

		hub.Run("queues", "resume", "SYNC_QUEUE_1")
		hub.Run("jobs", "requeue", broken.ID)
		if output, code := hub.Try("jobs", "requeue", "--status", "retrying"); code != 0 {
			require.Regexp(t, "it is (running|done)", output) // its time has come by itself
		}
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

func TestABusyDataFolderOpens(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"killed.tar.gz", "stopped.tar.gz"} {
		eachStored(t, name, func(t *testing.T, content io.Reader) {
			receiver := hubtest.NewReceiver(t, nil)
			hub := hubtest.New(t, "", "RECEIVER", receiver.URL, "UNDERCOVER_RETENTION", "9999d")
			before := unpackBusy(t, content, hub)
			serveTheirs(t, hub.Serve())
			finishBusy(t, hub, receiver, before)
			requireReadersAgree(t, hub.Client())
		})
	}
}

// Here the stored folder's server is an outside one to the processes that work.
func TestTwoHubsUpgradeAtOnce(t *testing.T) {
	t.Parallel()
	eachStored(t, "killed.tar.gz", func(t *testing.T, content io.Reader) {
		receiver := hubtest.NewReceiver(t, nil)
		server := hubtest.New(t, "", "RECEIVER", receiver.URL, "UNDERCOVER_RETENTION", "9999d")
		before := unpackBusy(t, content, server)
		upgradeTogether(t, server.Serve("--only", "api"), receiver, before)
	})
}

// TestUpgradeACluster lets an earlier release get busy on PostgreSQL. It runs only with -released.
func TestUpgradeACluster(t *testing.T) {
	if *released == "" {
		return
	}
	temporal, old := newCluster(t), busyReceiver(t)
	temporal.addNamespace(client.DefaultNamespace)
	hub := temporal.hub(client.DefaultNamespace, old.URL)
	hub.WriteFile("undercover.yaml", busyConfig)
	hub.Program = []string{*released}
	before := makeBusy(t, hub.Serve(), old)
	hub.Kill()

	receiver := hubtest.NewReceiver(t, nil)
	hub.Program, hub.Env["RECEIVER"] = nil, receiver.URL
	upgradeTogether(t, hub.Serve("--only", "api"), receiver, before)
}

// upgradeTogether lets the workflow end that a job awaits, while no worker of the hub runs, and then starts two at once.
func upgradeTogether(t *testing.T, hub *hubtest.Hub, receiver *hubtest.Receiver, before busyState) {
	temporal := hub.Client()
	serveTheirs(t, hub)
	hubtest.Eventually(t, "the awaited workflow to end", func() bool {
		ended, err := temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "WorkflowType = 'Triple' AND ExecutionStatus = 'Completed'"})
		return err == nil && ended.GetCount() == 1
	})
	var starting sync.WaitGroup
	for range 2 {
		starting.Go(func() { hub.Join() })
	}
	starting.Wait()
	finishBusy(t, hub, receiver, before)
	requireReadersAgree(t, temporal)
}

func unpackBusy(t *testing.T, content io.Reader, hub *hubtest.Hub) (state busyState) {
	untar(t, content, hub.Dir)
	data, err := os.ReadFile(filepath.Join(hub.Dir, busyFile))
	require.NoError(t, err)
	require.NoError(t, job.Unmarshal(data, &state))
	return state
}

func untar(t *testing.T, content io.Reader, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	archive := tar.NewReader(content)
	for header, err := archive.Next(); err != io.EOF; header, err = archive.Next() { //nolint:errorlint // Next returns it unwrapped.
		require.NoError(t, err)
		data, err := io.ReadAll(archive)
		require.NoError(t, err)
		if path := filepath.Join(dir, header.Name); header.Typeflag == tar.TypeDir {
			require.NoError(t, os.MkdirAll(path, 0o700))
		} else if header.Typeflag == tar.TypeReg {
			require.NoError(t, os.WriteFile(path, data, 0o600))
		}
	}
}
