package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const consoleConfig = receiverConfig + `
callers:
  ops: {token: ops-token-1, roles: [admin]}
  audit: {token: audit-token-1, roles: [observer]}
queues:
  ledger: {concurrency: 1, on_broken: stop}
integrations:
  stock:
    from: {file: stock.csv}
    map:
      count: ${ int(record.count) }
    to: {file: out.csv}
agents:
  count-stock:
    public: true
    steps:
      - integrate: stock
  order:
    description: <i>Orders</i>
    public: true
    steps:
      - call: out
        body: ${ input }
  posting:
    public: true
    queue: ledger
    steps:
      - call: out
        body: ${ input }
  nightly:
    schedule: {cron: "0 0 1 1 *"}
    steps:
      - call: out
        path: /nightly
`

const consoleMarkup = `</textarea></pre><img src=x onerror=alert(1)>`

// consoleHub refuses, and echoes, each call that has the word "bad".
func consoleHub(t *testing.T) (*hubtest.Hub, *hubtest.Receiver) {
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if strings.Contains(call.Body, "bad") {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, call.Body)
		}
	})
	hub := hubtest.New(t, consoleConfig, "RECEIVER", receiver.URL)
	hub.WriteFile("stock.csv", "sku,count\nA,1\nB,many\nC,3\n")
	hub.Token = "ops-token-1"
	return hub.Serve(), receiver
}

func TestConsoleInChromium(t *testing.T) {
	t.Parallel()
	b := hubtest.NewBrowser(t)
	hub, receiver := consoleHub(t)
	b.Do(chromedp.Navigate(strings.Replace(hub.Admin, "//", "//ops:ops-token-1@", 1)))
	b.Await("h1", "All quiet.")

	// The open page learns of a broken job by itself, and leads to it.
	id := hub.Send("order", `{"sku":"bad`+consoleMarkup+`","id":9007199254740993}`)
	b.Await(".findings", "out answered 422")
	b.Click(".findings a", "Open it")
	b.Await("#status", "broken")
	b.Await(".failure pre", consoleMarkup)
	require.Equal(t, "0", b.Text("document.images.length"))
	require.Contains(t, b.Text("document.querySelector('textarea').value"), `"id": 9007199254740993`)
	require.Equal(t, hub.UI+"/namespaces/default/workflows/"+id+"/"+hub.Job(id).RunID+"/history", b.Text("document.querySelector('#workflow').href"))

	// A slip changes nothing, and loses no typing.
	b.Type("textarea", `{"sku":`)
	b.Click("button", "Requeue with this input")
	b.Await("#toast", "isn't valid JSON")
	b.Click(".heading button", "Requeue")
	b.Await("#toast", "would ignore your edit")
	require.Equal(t, `{"sku":`, b.Text("document.querySelector('textarea').value"))
	require.Len(t, receiver.Calls(), 1)

	const corrected = `{"sku":"A-1","price":19.990,"id":9007199254740993}`
	b.Type("textarea", corrected)
	b.Click("button", "Requeue with this input")
	b.Await("#status", "done")
	require.Equal(t, corrected, receiver.Await(2)[1].Body)

	// A queue is paused by mouse, and resumed by keyboard.
	b.Click("nav a", "Queues")
	b.Click("tr[data-key=ledger] button", "Pause")
	b.Await("tr[data-key=ledger] button", "Resume")
	require.True(t, hub.Queue("ledger").Paused)
	held := hub.Send("posting", `{"n":1}`)
	require.Equal(t, job.Queued, hub.Job(held).Status)
	b.Do(chromedp.KeyEvent(kb.Enter))
	hub.Await(held, job.Done)

	b.Click("nav a", "Agents")
	b.Click("tr[data-key=nightly] button", "Run now")
	b.Click("dialog button", "Run now")
	b.Await("#status", "done")
	require.Equal(t, "/nightly", receiver.Await(4)[3].URI)

	b.Do(chromedp.Navigate(hub.Admin + "/console/agents/order"))
	b.Type("textarea", `{"test":true}`)
	b.Click("button", "Send")
	b.Await("#status", "done")
	require.Equal(t, `{"test":true}`, receiver.Await(5)[4].Body)

	// Bulk actions take what is selected, or what the filter matches, and nothing else.
	first := hub.Send("order", `["bad"]`)
	second := hub.Send("order", `["bad"]`)
	other := hub.Send("posting", `["bad"]`)
	hub.AwaitJobs("status=broken", 3)
	b.Do(chromedp.Navigate(hub.Admin + "/console/jobs?status=broken&agent=order"))
	b.Click("button", "Remove all")
	b.Click("dialog button", "Cancel")
	b.Click("input[value="+first+"]", "")
	b.Click("button", "Remove selected")
	b.Click("dialog button", "Remove selected")
	b.Await("#toast", "Removed 1 job.")
	hub.AwaitJobs("status=broken", 2)
	require.Equal(t, job.Removed, hub.Job(first).Status)
	b.Click("button", "Requeue all")
	b.Click("dialog button", "Requeue all")
	b.Await("#toast", "Requeued 1 job.")
	require.Contains(t, receiver.Await(9)[8].Key(), second)
	require.Equal(t, 1, hub.Job(other).Attempts)

	// A run leads to its failed record, whose correction shows in the run's counts.
	b.Click("nav a", "Integrations")
	b.Click("button", "Run now")
	b.Click("dialog button", "Run now")
	b.Await("#status", "done")
	b.Click(".facts .tally", "1")
	b.Click("a.id", "stock")
	b.Type("textarea", `{"sku":"B","count":"2"}`)
	b.Click("button", "Requeue with this input")
	b.Await("#status", "done")
	b.Click(".facts a.id", "stock")
	b.Await(".facts", "3 (1 corrected)")

	b.Do(chromedp.KeyEvent("/"))
	b.Type("#find:focus", other+kb.Enter)
	b.Await("h1", other)

	hub.Kill()
	b.Await("#stale", "out of date")
}

func TestConsolePages(t *testing.T) {
	t.Parallel()
	hub, receiver := consoleHub(t)
	blocker := hub.Send("posting", `{"note":"bad`+consoleMarkup+`"}`, "Idempotency-Key", consoleMarkup)
	hub.Send("posting", `{}`)
	hub.AwaitJobs("status=broken", 1)
	get := func(user, path string) hubtest.Response {
		return hub.Operate(http.MethodGet, path, "", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+user+"-token-1")))
	}
	shows := func(path, text string) {
		hubtest.Eventually(t, text, func() bool { return strings.Contains(get("ops", path).Body, text) })
	}
	shows("/", blocker+" is broken")
	shows("/console/integrations", "It hasn't run lately")
	run := hub.Send("count-stock", "")
	shows("/console/integrations", "key=failed-record&amp;parent="+run)
	shows("/", "stock: 1 job")

	for path, text := range map[string]string{
		"/": "Queue ledger: 1 job in line", "/console/jobs": blocker, "/console/jobs/" + blocker: "out answered 422",
		"/console/queues": "status blocked", "/console/agents": "nightly", "/console/agents/order": "&lt;i&gt;Orders",
		"/console/routes": "/events/posting", "/console/connectors": "0 of 1 succeeded", "/console/integrations": run,
	} {
		admin, observer := get("ops", path), get("audit", path)
		for _, page := range []hubtest.Response{admin, observer} {
			require.Equal(t, http.StatusOK, page.Status, page.Body)
			require.Contains(t, page.Body, text)
			for _, unwanted := range []string{"<img", "<i>Orders", "token-1", receiver.URL} {
				require.NotContains(t, page.Body, unwanted, path)
			}
			require.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
			require.Contains(t, page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
		}
		require.NotContains(t, observer.Body, "data-call", path)
		require.Equal(t, http.StatusUnauthorized, get("nobody", path).Status)
	}
	require.Contains(t, get("ops", "/console/queues").Body, "data-call")
	require.Equal(t, http.StatusForbidden, hub.Operate(http.MethodPost, "/queues/ledger/pause", "", "Authorization", "Bearer audit-token-1").Status)
	require.Equal(t, http.StatusForbidden, hub.Operate(http.MethodPost, "/queues/ledger/pause", "", "Sec-Fetch-Site", "cross-site").Status)
	require.False(t, hub.Queue("ledger").Paused)

	for path, status := range map[string]int{
		"/console/jobs/none": http.StatusNotFound, "/console/none": http.StatusNotFound, "/console/assets/../layout.html": http.StatusNotFound,
		"/console/jobs?status=lost": http.StatusBadRequest, "/console/jobs?status=broken&status=done": http.StatusBadRequest,
	} {
		page := get("ops", path)
		require.Equal(t, status, page.Status, path)
		require.Contains(t, page.Body, "This page can't be shown.")
	}

	hub.WriteFile("undercover.yaml", consoleConfig+"    queue: legder\n")
	shows("/", "Did you mean &#34;ledger&#34;?")
	require.Contains(t, get("audit", "/metrics").Body, "undercover_config_refused 1")
	hub.WriteFile("undercover.yaml", strings.Replace(consoleConfig, "posting:", "booking:", 1))
	shows("/", "&#34;posting&#34; has left the config")
	require.NotContains(t, get("ops", "/").Body, "refused")
	require.NotContains(t, get("ops", "/").Body, "&#34;stock&#34; has left")
	require.Contains(t, get("audit", "/metrics").Body, `undercover_jobs_orphaned{kind="agent",name="posting"} 2`)
}
