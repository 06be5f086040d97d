package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// reloading makes a change, and waits until the hub has logged an outcome once more.
func reloading(t *testing.T, hub *hubtest.Hub, outcome string, change func()) {
	t.Helper()
	before := strings.Count(hub.Output.String(), outcome)
	change()
	hubtest.Eventually(t, outcome, func() bool { return strings.Count(hub.Output.String(), outcome) > before })
}

// reloadByRename saves a config as editors do, by renaming a new file over it.
func reloadByRename(t *testing.T, hub *hubtest.Hub, config string) {
	t.Helper()
	hub.WriteFile(".saving", config)
	require.NoError(t, os.Rename(filepath.Join(hub.Dir, ".saving"), filepath.Join(hub.Dir, "undercover.yaml")))
}

func reloadVersion(version int) string {
	return fmt.Sprintf(`
connectors:
  out: {http: "${ env.RECEIVER }", timeout: 5m}
agents:
  quick:
    ack: {status: 200, body: "${ job.id } %[1]d"}
    output: %[1]d
  held:
    steps:
      - {call: out, path: /hold}
      - {call: out, path: /after, body: "${ input.version } ran on %[1]d"}
    output: %[1]d
`, version)
}

func TestReloadsUnderLoadDropNothingAndJobsKeepTheirSteps(t *testing.T) {
	t.Parallel()
	const reloads = 20
	release := make(chan struct{})
	receiver := hubtest.NewReceiver(t, func(http.ResponseWriter, hubtest.Call) { <-release })
	hub := hubtest.Start(t, reloadVersion(0), "RECEIVER", receiver.URL)

	var acks sync.Map
	stop := hubtest.Steady(t, hubtest.Scale(15, 1000), func(int) {
		response, err := hubtest.Do(http.MethodPost, hub.Events+"/events/quick", "{}")
		if assert.NoError(t, err) && assert.Equal(t, http.StatusOK, response.Status, response.Body) {
			id, version, _ := strings.Cut(response.Body, " ")
			acks.Store(id, version)
		}
	})

	var held []string
	for n := range reloads {
		held = append(held, hub.Send("held", fmt.Sprintf(`{"version":%d}`, n)))
		receiver.Await(n + 1)
		next := reloadVersion(n + 1)
		reloading(t, hub, "config reloaded", func() {
			switch n % 3 {
			case 0:
				reloadByRename(t, hub, next)
			case 1:
				hub.WriteFile("undercover.yaml", next)
			default:
				reloadByRename(t, hub, next)
				require.NoError(t, hub.Cmd.Process.Signal(syscall.SIGHUP))
			}
		})
		hubtest.Eventually(t, "the new version", func() bool { return strings.HasSuffix(hub.Post("/events/quick", "{}").Body, " "+strconv.Itoa(n+1)) })
	}
	sent := stop()
	close(release)

	for n, id := range held {
		require.JSONEq(t, strconv.Itoa(n), string(hub.Await(id, job.Done).Output))
		require.Contains(t, receiver.Bodies(), fmt.Sprintf("%d ran on %d", n, n))
	}
	require.Len(t, receiver.Calls(), 2*reloads, "a call in flight was cut off and made again")
	require.NotZero(t, sent)
	for id, acked := range acks.Range {
		require.JSONEq(t, acked.(string), string(hub.Await(id.(string), job.Done).Output))
	}
	t.Logf("%d requests during %d reloads", sent, reloads)
}

const reloadBefore = `
connectors:
  out:
    http: ${ env.RECEIVER }
    headers: {Authorization: '${ file("token") }'}
    retry: {delay: 20ms, max_delay: 100ms}
callers:
  ops: {token: "${ env.OPS_TOKEN }", roles: [admin]}
agents:
  ping: {public: true, steps: [call: out], output: pong}
`

const reloadWithQueues = reloadBefore + `
  leaving: {public: true, queue: gone, steps: [{call: out, path: /leaving, body: "${ input.n }"}]}
  widening: {public: true, queue: wider, steps: [{call: out, path: /widening}]}
  patient: {public: true, steps: [{wait: approval, correlate: x}]}
  approval: {public: true, correlate: x}
queues:
  gone: {concurrency: 1}
  wider: {concurrency: 1}
`

func TestReloadRefusesBadConfigsAndStrandsNoJob(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.Header.Get("Authorization") != "second-token" || call.URI != "/" && !up.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, "{}")
	})
	token := rand.Text()
	hub := hubtest.New(t, reloadBefore, "RECEIVER", receiver.URL, "OPS_TOKEN", token)
	hub.Token = token
	// On every interface, so that the hub must stay guarded. The test itself reaches it on loopback.
	hub.Env["UNDERCOVER_ADMIN_LISTEN"] = strings.TrimPrefix(hub.Admin, "http://127.0.0.1")
	hub.WriteFile("token", "first-token")
	hub.Serve()

	// A corrected secret heals a job that is retrying.
	id := hub.Send("ping", "{}")
	hub.Await(id, job.Retrying)
	reloading(t, hub, "config reloaded", func() { hub.WriteFile("token", "second-token\n") })
	hub.Await(id, job.Done)

	reloading(t, hub, `has no key \"stepz\"`, func() { reloadByRename(t, hub, reloadBefore+"  other: {stepz: []}\n") })
	reloading(t, hub, "needs a caller with the role admin", func() { reloadByRename(t, hub, strings.Replace(reloadBefore, "[admin]", "[other]", 1)) })
	require.Equal(t, http.StatusUnauthorized, hub.Operate(http.MethodGet, "/jobs", "", "Authorization", "").Status)
	hub.Await(hub.Send("ping", "{}"), job.Done)

	// New sync queues get workers.
	reloading(t, hub, "config reloaded", func() { reloadByRename(t, hub, reloadWithQueues) })
	ids := []string{hub.Send("leaving", `{"n":1}`), hub.Send("widening", "{}"), hub.Send("leaving", `{"n":2}`), hub.Send("widening", "{}")}
	waiting := hub.Send("patient", "{}")
	hub.AwaitJobs("status=retrying", 2)
	hub.AwaitJobs("status=queued", 2)
	hub.AwaitJobs("status=waiting", 1)

	reloadByRename(t, hub, reloadBefore+"  widening: {public: true, queue: wider, output: 1}\nqueues: {wider: {concurrency: 4}}\n")
	hub.AwaitOutput(t, "job="+waiting)
	require.Regexp(t, `The agent \\"leaving\\" has left the config.* jobs=2`, hub.Output.String())
	require.Regexp(t, `The queue \\"gone\\" has left the config.* jobs=2`, hub.Output.String())
	hub.AwaitOutput(t, `Jobs wait for a message of the agent \"approval\"`)

	hub.Restart()
	hub.AwaitOutput(t, `The queue \"gone\" has left the config`)
	up.Store(true)
	for _, id := range ids {
		hub.Await(id, job.Done)
	}
	require.Regexp(t, `^1+2$`, strings.Join(receiver.Bodies(), ""))
}
