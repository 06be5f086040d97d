package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/hubtest"
	"github.com/undercover/undercover/internal/job"
)

// reportMemory reports the most memory that a hub has held, where the system tells.
func reportMemory(b *testing.B, hub *hubtest.Hub) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", hub.Cmd.Process.Pid))
	if match := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.Atoi(string(match[1]))
		b.ReportMetric(float64(kilobytes>>10), "peak-MiB")
	}
}

// orderLines makes a JSON list like those that real events hold.
func orderLines(count int) string {
	lines := make([]string, count)
	for n := range lines {
		lines[n] = fmt.Sprintf(`{"sku":"%s","name":"Article %d of the spring catalogue","quantity":%d,"price":%d.90}`, job.Digest(fmt.Sprint(n))[:8], n, n%7, n%100)
	}
	return `{"lines":[` + strings.Join(lines, ",") + `]}`
}

// BenchmarkJob times one job from its request to its result.
func BenchmarkJob(b *testing.B) {
	receiver := hubtest.NewReceiver(b, nil)
	hub := hubtest.Start(b, receiverConfig+`
agents:
  one: {steps: [{call: out, body: "${ input }"}]}
  ten: {steps: [`+strings.Repeat(`{call: out, body: "${ input }"},`, 10)+`]}
  loop: {steps: [{id: all, for_each: "${ input.lines }", steps: [{call: out, body: "${ item }"}]}]}
  compute: {steps: [{id: all, for_each: "${ input.lines }", steps: [{set: "${ item.price * item.quantity }"}]}]}
`, "RECEIVER", receiver.URL)
	for _, c := range []struct{ name, agent, body string }{
		{"one step", "one", orderLines(3)},
		{"ten steps", "ten", orderLines(3)},
		{"100 KB", "one", orderLines(1100)},
		{"5 MB", "one", orderLines(55_000)},
		{"10000 values", "compute", orderLines(10_000)},
		{"10000 calls", "loop", orderLines(10_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				response := hub.Post("/events/"+c.agent+"?wait=3m", c.body)
				require.Contains(b, response.Body, `"status":"done"`)
			}
			reportMemory(b, hub)
		})
	}
}

func BenchmarkStart(b *testing.B) {
	var agents strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&agents, "  a%d: {if: \"${ input.n > %[1]d }\", steps: [{call: out, path: \"/%[1]d/${ input.id }\", body: {n: \"${ input.n + %[1]d }\"}}]}\n", n)
	}
	hub := hubtest.Start(b, receiverConfig+"agents:\n"+agents.String(), "RECEIVER", "http://127.0.0.1:1")
	for name, start := range map[string]func(){
		"a command":         func() { hub.Run("queues") },
		"check 1000 agents": func() { hub.Run("check") },
		"serve 1000 agents": hub.Restart,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				start()
			}
			reportMemory(b, hub)
		})
	}
}

// BenchmarkStored fills a hub with jobs (a million with UNDERCOVER_TEST_FULL) and then reads it.
func BenchmarkStored(b *testing.B) {
	hub := hubtest.Start(b, `agents: {echo: {output: "${ input.n }"}}`)
	total, batch := hubtest.Scale(50_000, 1_000_000), strings.Repeat(`{"n":1,"pad":"`+strings.Repeat("x", 300)+"\"}\n", 1000)
	var sent atomic.Int64
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for sent.Add(1000) <= int64(total) {
				if response, _ := hubtest.Do(http.MethodPost, hub.Events+"/events/echo?wait=3m", batch, "Content-Type", "application/x-ndjson"); response.Status != http.StatusOK {
					b.Errorf("filling the hub: %d %.200s", response.Status, response.Body)
					return
				}
			}
		})
	}
	senders.Wait()
	for _, path := range []string{"/jobs", "/jobs?status=broken", "/jobs?status=done&agent=echo", "/queues", "/"} {
		b.Run("GET "+path, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, http.StatusOK, hub.Operate(http.MethodGet, path, "").Status)
			}
			reportMemory(b, hub)
		})
	}
	b.Run("restart", func(b *testing.B) {
		for b.Loop() {
			hub.Restart()
		}
	})
}
