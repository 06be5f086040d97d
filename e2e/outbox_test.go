package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// listenLater returns a URL that refuses connections until comeUp is called, and then leads to a receiver.
func listenLater(t *testing.T, receiver *hubtest.Receiver) (_ string, comeUp func()) {
	address := hubtest.FreeAddress(t)
	return "http://" + address, func() {
		target, err := url.Parse(receiver.URL)
		require.NoError(t, err)
		listener, err := net.Listen("tcp", address)
		require.NoError(t, err)
		server := &http.Server{Handler: httputil.NewSingleHostReverseProxy(target)}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
	}
}

// queuedBy waits for a job whose output is the id of a call that it queued, and returns that.
func queuedBy(hub *hubtest.Hub, id string) string {
	return value.Text(hub.Await(id, job.Done).Output.Value())
}

func TestPegaQueuedCallOutlivesAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	billing := hubtest.NewReceiver(t, func(w http.ResponseWriter, _ hubtest.Call) {
		w.Header().Set("Content-Type", "text/xml")
		_, _ = w.Write(wire.SOAP11.Envelope(nil, []byte(`<OpenAccountResponse xmlns="urn:billing"><account>007</account></OpenAccountResponse>`)))
	})
	address, comeUp := listenLater(t, billing)
	hub := hubtest.Example(t, "pega-queued-connector", "BILLING_URL", address+"/ws").Serve()

	failed := hub.Await(hub.Send("new-customer", `{"customer":"C-1","limit":1}`), job.Broken)
	require.Equal(t, "log", failed.Error.Step)
	process := hub.Await(hub.Send("new-customer", `{"customer":"A & B","limit":2500.00,"address":{"city":"Leeds"}}`), job.Done)
	id := value.Text(process.Output.Value().(*value.Object).Get("call"))
	item := hub.Await(id, job.Retrying)
	require.Equal(t, []string{process.ID, "billing", "async"}, []string{item.Parent, item.Connector, item.Queue})
	require.Contains(t, item.Error.Message, "billing can't be reached")
	require.Equal(t, id, hub.AwaitJobs("connector=billing&status=retrying", 1)[0].ID)

	hub.Restart()
	require.Equal(t, job.Retrying, hub.Job(id).Status)
	comeUp()
	item = hub.Await(id, job.Done)
	require.Greater(t, item.Attempts, 1)
	require.Contains(t, string(item.Output), `"body":{"account":"007"}`)

	calls := billing.Calls()
	require.Len(t, calls, 1)
	require.Equal(t, `"urn:billing/OpenAccount"`, calls[0].Header.Get("SOAPAction"))
	require.Contains(t, calls[0].Body, `<soap:Body><OpenAccount xmlns="urn:billing"><customer>A &amp; B</customer><limit>2500.00</limit></OpenAccount></soap:Body>`)
	require.Len(t, hub.Jobs("connector=billing"), 1, "the process that failed has queued nothing")
}

const outboxConfig = `
queues:
  big: {concurrency: 1}
connectors:
  out:
    http: ${ env.RECEIVER }
    mode: queue
    retry: {delay: 20ms, max_delay: 50ms}
  routed:
    http: ${ env.RECEIVER }
    outbox:
      queues:
        - if: ${ request.body.amount > 100 }
          queue: big
  forgetful:
    http: ${ env.RECEIVER }
    outbox: {keep_done: false, keep_broken: false}
  echo:
    command: [echo]
  db:
    sql: sqlite:outbox.db
agents:
  insert:
    steps:
      - id: c
        call: db
        mode: queue
        sql:
          - insert into names values (${ input.name })
          - select name from names
    output: ${ steps.c.job }
  create:
    steps: [{call: db, sql: create table names (name text)}]
  one:
    steps:
      - id: c
        call: out
        path: /one
        body: ${ input }
    output: ${ steps.c.job }
  ordered:
    order_by: ${ input.customer }
    steps:
      - for_each: ${ input.items }
        steps:
          - call: out
            path: /ordered
            body: ${ item }
  half:
    steps:
      - {call: out, path: /half, body: first}
      - commit
      - {call: out, path: /half, body: second}
      - {call: out, mode: run, path: /gate}
  routed:
    queue: SYNC_QUEUE_1
    steps:
      - {id: c, call: routed, mode: queue, body: "${ input }"}
    output: ${ steps.c.job }
  forgetful:
    steps:
      - {id: c, call: forgetful, mode: queue, body: "${ input }"}
    output: ${ steps.c.job }
  echo:
    steps:
      - {id: c, call: echo, mode: queue, args: ["${ input.word }"]}
    output: ${ steps.c.job }
`

func TestQueuedCalls(t *testing.T) {
	t.Parallel()
	var gateOpen atomic.Bool
	var orderedCalls atomic.Int32
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch {
		case strings.Contains(call.Body, "bad"), call.URI == "/gate" && !gateOpen.Load():
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, `{"problem":"no"}`)
		case strings.Contains(call.Body, "busy"), call.URI == "/ordered" && orderedCalls.Add(1) <= 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	bodies := func(uri string) (bodies []string) {
		for _, call := range callsTo(receiver, uri) {
			bodies = append(bodies, call.Body)
		}
		return bodies
	}
	hub := hubtest.Start(t, outboxConfig, "RECEIVER", receiver.URL)

	t.Run("they keep the caller's order", func(t *testing.T) {
		for _, items := range []string{"1,2,3", "4,5"} {
			hub.Send("ordered", fmt.Sprintf(`{"customer":"a","items":[%s]}`, items))
		}
		hubtest.Eventually(t, "the calls", func() bool { return len(bodies("/ordered")) == 7 })
		require.Equal(t, []string{"1", "1", "1", "2", "3", "4", "5"}, bodies("/ordered"))
	})
	t.Run("a failure keeps back what isn't committed, until a requeue", func(t *testing.T) {
		id := hub.Send("half", `{}`)
		hub.Await(id, job.Broken)
		hub.AwaitJobs("status=done&parent="+id, 1)
		require.Equal(t, []string{"first"}, bodies("/half"))
		gateOpen.Store(true)
		hub.Run("jobs", "requeue", id)
		hub.AwaitJobs("status=done&parent="+id, 2)
		require.Equal(t, []string{"first", "second"}, bodies("/half"))
	})
	t.Run("a broken one shows its response, and takes a new body", func(t *testing.T) {
		id := queuedBy(hub, hub.Send("one", `{"n":"bad"}`))
		broken := hub.Await(id, job.Broken)
		require.JSONEq(t, `{"problem":"no"}`, string(broken.Error.Body))
		require.JSONEq(t, `{"connector":"out","path":"/one","body":{"n":"bad"}}`, string(broken.Input))
		refused := hub.Operate(http.MethodPost, "/jobs/"+id+"/requeue", `{"input":{"path":"/other","body":1}}`)
		require.Equal(t, http.StatusUnprocessableEntity, refused.Status, refused.Body)
		hub.Must(http.MethodPost, "/jobs/"+id+"/requeue", `{"input":{"path":"/one","body":{"n":19.990}}}`, nil)
		hub.Await(id, job.Done)
		require.Contains(t, bodies("/one"), `{"n":19.990}`)
	})
	t.Run("a retrying one can be removed", func(*testing.T) {
		id := queuedBy(hub, hub.Send("one", `"busy"`))
		hub.Await(id, job.Retrying)
		hub.Run("jobs", "remove", id)
		hub.AwaitJobs("status=removed&connector=out", 1)
	})
	t.Run("rules pick the queue", func(t *testing.T) {
		for body, queue := range map[string]string{`{"amount":101}`: "big", `{"amount":100}`: "SYNC_QUEUE_1"} {
			require.Equal(t, queue, hub.Await(queuedBy(hub, hub.Send("routed", body)), job.Done).Queue)
		}
	})
	t.Run("an outbox may keep neither done nor broken ones", func(t *testing.T) {
		require.Nil(t, hub.Await(queuedBy(hub, hub.Send("forgetful", `"good"`)), job.Removed).Error)
		require.Equal(t, 422, hub.Await(queuedBy(hub, hub.Send("forgetful", `"bad"`)), job.Removed).Error.Status)
		require.Contains(t, hub.Output.String(), "keep_broken is false")
	})
	t.Run("a statement can be queued, and keeps its values apart", func(t *testing.T) {
		id := queuedBy(hub, hub.Send("insert", `{"name":"'); drop table names; --"}`))
		require.Contains(t, hub.Await(id, job.Broken).Error.Message, "no such table")
		hub.Await(hub.Send("create", ""), job.Done)
		hub.Must(http.MethodPost, "/jobs/"+id+"/requeue", "", nil)
		require.Contains(t, outputOf(hub, id), `"rows":[{"name":"'); drop table names; --"}]`)
	})
	t.Run("a command can be queued", func(t *testing.T) {
		done := hub.Await(queuedBy(hub, hub.Send("echo", `{"word":"hello"}`)), job.Done)
		require.JSONEq(t, `{"status":0,"body":"hello","stderr":""}`, string(done.Output))
	})
}
