package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// dropConnection ends a call without an answer.
func dropConnection(w http.ResponseWriter) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = connection.Close()
	}
}

func TestContinueCoversWhatTheOutsideDidAndNoSlipInTheConfig(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch call.URI {
		case "/no":
			w.WriteHeader(http.StatusBadRequest)
		case "/hang":
			<-t.Context().Done()
		case "/drop":
			dropConnection(w)
		}
	})
	const slip = `"${ input.adress.zip }"`
	causes := map[string]string{
		`call: out, path: /no`:                    "refused",
		`call: out, path: /hang, timeout: 50ms`:   "timeout",
		`call: out, path: /drop`:                  "unreachable",
		`wait: paid, correlate: 1, timeout: 10ms`: "timeout",
		`service: refused`:                        "refused",
		`set: ` + slip:                            "error",
		`script: throws.js`:                       "error",
		`call: out, body: ` + slip:                "",
		`call: out, if: ` + slip:                  "",
		`call: out, format: form, body: [1]`:      "",
		`wait: paid, correlate: 2, durable: true, when: "${ message.adress.zip == 1 }"`: "",
		`service: slips`: "",
		`for_each: [1], steps: [{script: throws.js}]`: "",
	}
	config := `
connectors: {out: {http: "${ env.RECEIVER }", retry: {attempts: 1}}}
services: {refused: {steps: [{call: out, path: /no}]}, slips: {steps: [{id: s, set: ` + slip + `}]}}
agents:
  paid: {correlate: 2}
`
	for step := range causes {
		config += fmt.Sprintf("  %s:\n    steps:\n      - {id: ship, on_error: continue, %s}\n      - {call: out, path: /refund/%[1]s}\n    output: ${ steps.ship.cause }\n", job.Digest(step), step)
	}
	hub := hubtest.New(t, config, "RECEIVER", receiver.URL)
	hub.WriteFile("throws.js", `function main() { throw new Error("no") }`)
	hub.Serve().Send("paid", "")
	for step, cause := range causes {
		t.Run(step, func(t *testing.T) {
			id := hub.Send(job.Digest(step), "")
			hubtest.Eventually(t, "the job's end", func() bool { return hub.Job(id).Status.Stopped() })
			if cause == "" {
				require.Equal(t, job.Broken, hub.Job(id).Status)
				require.Empty(t, callsTo(receiver, "/refund/"+job.Digest(step)))
			} else {
				require.Equal(t, `"`+cause+`"`, string(hub.Job(id).Output))
			}
		})
	}
}

func TestAnAttemptIsOneRequest(t *testing.T) {
	t.Parallel()
	const connections = 4
	var opening sync.WaitGroup
	opening.Add(connections)
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/open" {
			opening.Done()
			opening.Wait()
		} else {
			dropConnection(w)
		}
	})
	hub := hubtest.Start(t, `
connectors: {out: {http: "${ env.RECEIVER }", retry: {attempts: 1}}}
agents: {send: {steps: [{call: out, method: "${ input.method }", path: "/${ input.path }", body: "${ input.body }"}]}}
`, "RECEIVER", receiver.URL)
	var opened []string
	for range connections {
		opened = append(opened, hub.Send("send", `{"path":"open"}`))
	}
	for _, id := range opened {
		hub.Await(id, job.Done)
	}
	for path, rest := range map[string]string{"post": `"body":1`, "empty": `"body":null`, "get": `"method":"GET"`} {
		hub.Await(hub.Send("send", fmt.Sprintf(`{"path":%q,%s}`, path, rest)), job.Broken)
		require.Len(t, callsTo(receiver, "/"+path), 1, path)
	}
}

func TestAConflictAfterAnUnansweredAttemptIsRetried(t *testing.T) {
	t.Parallel()
	// Each path lists what its attempts meet.
	var receiver *hubtest.Receiver
	receiver = hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch answer := strings.Split(call.URI[1:], "-")[len(callsTo(receiver, call.URI))-1]; answer {
		case "hang", "crash":
			<-t.Context().Done()
		case "drop":
			dropConnection(w)
		case "later":
			w.Header().Set("Retry-After", "0.01")
			w.WriteHeader(http.StatusConflict)
		default:
			status, _ := strconv.Atoi(answer)
			w.WriteHeader(status)
		}
	})
	hub := hubtest.Start(t, receiverConfig+`    timeout: 1h
agents:
  quick: {steps: [{call: out, path: "/${ input }", timeout: 2s}]}
  charge: {steps: [{call: out, path: "/${ input }"}]}
`, "RECEIVER", receiver.URL)
	hub.Await(hub.Send("quick", `"hang-409-409-200"`), job.Done)
	for path, status := range map[string]job.Status{
		"drop-409-200": job.Done, "504-409-200": job.Done, "later-200": job.Done, "409": job.Broken, "503-409": job.Broken,
	} {
		hub.Await(hub.Send("charge", strconv.Quote(path)), status)
	}
	id := hub.Send("charge", `"crash-409-200"`)
	hubtest.Eventually(t, "the call", func() bool { return len(callsTo(receiver, "/crash-409-200")) > 0 })
	hub.Restart()
	hub.Await(id, job.Done)
}

func TestASettingThatIsNoSecretStaysInData(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		_, _ = io.WriteString(w, call.URI+" "+call.Header.Get("X-Api-Key"))
	})
	hub := hubtest.Start(t, `
connectors: {out: {http: "${ env.RECEIVER }/${ env.SHOP }", headers: {X-Api-Key: "${ env.REGION }"}}}
agents: {a: {steps: [{id: r, call: out}], output: "${ steps.r.body }"}}
`, "RECEIVER", receiver.URL, "SHOP", "acme-outlet", "REGION", "open-sesame")
	require.Equal(t, `"/acme-outlet [hidden]"`, outputOf(hub, hub.Send("a", "")))
}

func TestATaskQueueWithoutAWorkerShows(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `agents: {a: {steps: [{activity: Double, task_queue: theirs, args: [1]}]}}`)
	id := hub.Send("a", "")
	const trouble = "No worker polls the task queue"
	hubtest.Eventually(t, "the job and the first page to say so", func() bool {
		return strings.Contains(hub.Run("jobs", "show", id), trouble) && strings.Contains(hub.Operate(http.MethodGet, "/", "").Body, trouble)
	})
	serveTheirs(t, hub)
	require.Nil(t, hub.Await(id, job.Done).Error)
}
