//go:build linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const limitsConfig = `
connectors:
  db: {sql: "sqlite:limits.db"}
integrations:
  export: {from: {connector: db, query: select 1 as id, key: id}, to: {file: out.csv}}
agents:
  refused: {output: 1}
  fine: {output: 1}
  again: {steps: [{emit: again}]}
  range: {output: "${ len(1..input.n) }"}
  repeat: {output: "${ len(repeat('x', input.n)) }"}
  sum: {output: "${ input.n + 1 }"}
  ids: {steps: [{integrate: export, ids: "${ 1..input.n }"}]}
  rows:
    steps:
      - call: db
        sql: with recursive n(i) as (select 1 union all select i + 1 from n limit 2000) select hex(zeroblob(10000)) as pad from n
  script: {steps: [{script: mistakes.js, timeout: 1m}]}
`

const mistakesScript = `const mistakes = {
  repeat: (n) => "x".repeat(n),
  array: (n) => [...Array(n).keys()],
  doubling() { let text = "x"; for (let i = 0; i < 34; i++) text += text; return text.trim() },
  index(n) { const byID = []; byID[n] = 1; return byID },
};
function main(input) { return mistakes[input.mistake](input.n) }`

// capMemory has the system end the hub if it takes more than 1 GiB. The race detector's own memory wouldn't fit.
func capMemory(t *testing.T, hub *hubtest.Hub) {
	if !hubtest.Race {
		require.NoError(t, unix.Prlimit(hub.Cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil))
	}
}

// quickly runs a test of a refusal, which mustn't wait for the work that it refuses or for a time-out.
func quickly(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		began, limit := time.Now(), 20*time.Second
		if hubtest.Race {
			limit = 2 * time.Minute
		}
		test(t)
		require.Less(t, time.Since(began), limit)
	})
}

// stall sends the start of a request and no more. The channel gets all that the hub answers before it closes the connection.
func stall(t *testing.T, hub *hubtest.Hub, start string, answers chan<- string) {
	connection, err := net.Dial("tcp", strings.TrimPrefix(hub.Events, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	go func() {
		_, _ = io.WriteString(connection, start) // the hub may refuse it half way
		answer, _ := io.ReadAll(connection)
		answers <- string(answer)
	}()
}

func requestHead(length int) string {
	return fmt.Sprintf("POST /events/refused HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", length)
}

// TestLimits has the limits in docs/limits.md that no feature's own test passes.
func TestLimits(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, limitsConfig)
	hub.WriteFile("mistakes.js", mistakesScript)
	capMemory(t, hub.Serve())
	slowHead, slowBody := make(chan string, 1), make(chan string, 1)
	stall(t, hub, "POST /events/refused HTTP/1.1\r\n", slowHead)
	stall(t, hub, requestHead(2)+"{", slowBody)

	refusedRequests(t, hub)
	brokenJobs(t, hub)
	quickly(t, "bodies being read at once", func(t *testing.T) {
		// Together they pass the limit only with their last bytes, so the one that is refused isn't cut off in mid-send.
		answers, start := make(chan string, 5), requestHead(10<<20)+strings.Repeat(" ", 48<<20/5+1)
		for range 5 {
			stall(t, hub, start, answers)
		}
		require.Regexp(t, `(?s)^HTTP/1.1 429 .*Retry-After.*as much as it can hold`, <-answers)
	})
	quickly(t, "a config file", func(t *testing.T) {
		hub.WriteFile("large.yaml", limitsConfig+"#"+strings.Repeat(" ", 16<<20))
		output, code := hub.Try("check", "-c", "large.yaml")
		require.NotZero(t, code)
		require.Contains(t, output, "larger than 16 MiB")
	})
	quickly(t, "the hub goes on, and has started nothing that it refused", func(t *testing.T) {
		hubtest.Eventually(t, "room for an event", func() bool { return hub.Post("/events/fine?wait=1m", "{}").Status == http.StatusOK })
		hub.AwaitJobs("agent=fine", 1)
		require.Empty(t, hub.Jobs("agent=refused"))
	})
	t.Run("slow senders", func(t *testing.T) {
		hubtest.Slow(t, "it waits for a minute")
		require.NotContains(t, <-slowHead, "HTTP/1.1 2")
		require.Regexp(t, `(?s)^HTTP/1.1 400 .*didn't arrive within 1m`, <-slowBody)
	})
}

func refusedRequests(t *testing.T, hub *hubtest.Hub) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(make([]byte, 1<<20))
	require.NoError(t, zipper.Close())
	for _, c := range []struct {
		name, body, header, text string
		status                   int
		detail                   string
	}{
		{"2 GiB in gzip", strings.Repeat(zipped.String(), 2048), "Content-Encoding", "gzip", 413, "may have 10 MiB"},
		{"lines of NDJSON", strings.Repeat("1\n", 100_001), "Content-Type", "application/x-ndjson", 413, "may have 100000 events"},
		{"a key", "{}", "Idempotency-Key", strings.Repeat("k", 1025), 422, "has 1025 bytes, and may have 1024"},
		{"headers", "{}", "X-Pad", strings.Repeat("x", 270<<10), 431, "Too Large"},
	} {
		quickly(t, c.name, func(t *testing.T) {
			response := hub.Post("/events/refused", c.body, c.header, c.text)
			require.Equal(t, c.status, response.Status, response.Body)
			require.Contains(t, response.Body, c.detail)
		})
	}
}

func brokenJobs(t *testing.T, hub *hubtest.Hub) {
	for _, c := range []struct{ name, agent, body, message string }{
		{"items of an expression", "range", `{"n":4000000000}`, "memory budget"},
		{"text of an expression", "repeat", `{"n":4000000000}`, "memory budget"},
		{"digits", "sum", `{"n":1e999999999}`, "more than 1000 digits"},
		{"ids of an integration", "ids", `{"n":50001}`, "may have 50000"},
		{"rows of a call", "rows", ``, "more than 10 MiB of rows"},
		{"a script that repeats a text", "script", `{"mistake":"repeat","n":4000000000}`, "can't make 4000000000 characters"},
		{"a script that doubles a text", "script", `{"mistake":"doubling"}`, "mistakes.js:4:"},
		{"a script that makes an array", "script", `{"mistake":"array","n":4000000000}`, "can't make 4000000000 items"},
		{"a script that takes an id for an index", "script", `{"mistake":"index","n":4000000000}`, "can't make 4000000001 items"},
	} {
		quickly(t, c.name, func(t *testing.T) {
			require.Contains(t, hub.Await(hub.Send(c.agent, c.body), job.Broken).Error.Message, c.message)
		})
	}
	t.Run("jobs that emit without end", func(t *testing.T) {
		hub.Send("again", "")
		last := hub.Job(hub.AwaitJobs("agent=again&status=broken", 1)[0].ID)
		require.Contains(t, last.Error.Message, "100 jobs have led to one another")
		hub.AwaitJobs("agent=again", 101)
	})
}
