package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// TestEdits checks that a person's correction takes effect, or that they are told why not.
func TestEdits(t *testing.T) {
	t.Parallel()
	inFlight, land := make(chan struct{}), make(chan struct{})
	var slowCalls atomic.Int32
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch {
		case call.URI == "/slow" && slowCalls.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case call.URI == "/slow":
			close(inFlight)
			<-land
		case strings.Contains(call.Body, "bad"):
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	hub := hubtest.New(t, receiverConfig+`    timeout: 1h
  db: {sql: "sqlite:people.db"}
integrations:
  people:
    from: {file: people.csv}
    map: {id: "${ record.id }", age: "${ record.age }", city: "${ record.city }"}
    to: {connector: db, table: people, key: id}
agents:
  body: {steps: [{call: out, path: /body, body: "${ event.body }"}]}
  raw: {steps: [{call: out, path: /raw, body: "${ event.raw }"}]}
  slow: {steps: [{call: out, path: /slow, body: "${ input }"}]}
  create: {steps: [{call: db, sql: ["create table people (id int, age int, city text)", "insert into people values (1, 30, 'Oslo')"]}]}
  people-now: {steps: [{id: q, call: db, sql: select * from people}], output: "${ steps.q.rows }"}
`, "RECEIVER", receiver.URL)
	hub.WriteFile("people.csv", "id,age,city\n1,old,Bergen\n")
	hub.Serve()
	edit := func(id, input string) hubtest.Response {
		return hub.Operate(http.MethodPost, "/jobs/"+id+"/requeue", `{"input":`+input+`}`)
	}

	t.Run("steps that send the event's body send the edit", func(t *testing.T) {
		for _, agent := range []string{"body", "raw"} {
			id := hub.Await(hub.Send(agent, `{"v": "bad"}`), job.Broken).ID
			for _, input := range []string{`{"v":"still bad"}`, `{"v":1.10}`} {
				require.Equal(t, http.StatusOK, edit(id, input).Status)
				hubtest.Eventually(t, "the job to stop", func() bool { return hub.Job(id).Status.Stopped() })
				calls := callsTo(receiver, "/"+agent)
				require.Equal(t, input, calls[len(calls)-1].Body)
			}
		}
	})

	t.Run("an edit that can't take the body's place is refused", func(t *testing.T) {
		id := hub.Await(hub.Send("raw", `<v>bad</v>`, "Content-Type", "text/xml"), job.Broken).ID
		refusal := edit(id, `{"v":"good"}`)
		require.Equal(t, http.StatusUnprocessableEntity, refusal.Status)
		require.Contains(t, refusal.Body, "event.raw")
	})

	t.Run("an edit that the call in flight overtakes", func(t *testing.T) {
		id := hub.Send("slow", `"old"`)
		<-inFlight
		answer := make(chan hubtest.Response)
		go func() { answer <- edit(id, `"new"`) }()
		awaitSignal(t, hub, id, job.ControlSignal)
		close(land)
		refusal := <-answer
		require.Equal(t, http.StatusConflict, refusal.Status)
		require.Contains(t, refusal.Body, "got through first")
		require.Equal(t, `"old"`, string(hub.Await(id, job.Done).Input))
	})

	t.Run("a slip in a corrected record writes no null", func(t *testing.T) {
		hub.Await(hub.Send("create", ""), job.Done)
		run := hub.Await(startIntegration(t, hub, "people", ""), job.Done)
		id := hub.AwaitJobs("status=broken&parent="+run.ID, 1)[0].ID
		for _, input := range []string{`{"id":1,"age":31,"ctiy":"Bergen"}`, `{"id":1,"age":31}`} {
			refusal := edit(id, input)
			require.Equal(t, http.StatusUnprocessableEntity, refusal.Status)
			require.Contains(t, refusal.Body, `no field \"city\"`)
		}
		require.Equal(t, http.StatusOK, edit(id, `{"id":1,"age":31,"city":"Bergen"}`).Status)
		hub.Await(id, job.Done)
		require.Equal(t, `[{"id":1,"age":31,"city":"Bergen"}]`, outputOf(hub, hub.Send("people-now", "")))
	})

	t.Run("a bulk action that can't be taken fails", func(t *testing.T) {
		for _, args := range [][]string{{"requeue", "--status", "done", "--restart"}, {"remove", "--status", "done"}} {
			output, code := hub.Try(append([]string{"jobs"}, args...)...)
			require.NotZero(t, code, output)
			require.Contains(t, output, "jobs that are done")
		}
	})
}

// awaitSignal waits until a workflow's history has a signal.
func awaitSignal(t *testing.T, hub *hubtest.Hub, workflow, name string) {
	t.Helper()
	for events := hub.Client().GetWorkflowHistory(t.Context(), workflow, "", true, 0); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		if event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() == name {
			return
		}
	}
	t.Fatal("the workflow has ended")
}
