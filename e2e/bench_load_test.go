package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

const loadConfig = receiverConfig + `
agents:
  loose: {steps: [{call: out, body: "${ input }"}]}
  serial: {queue: SYNC_QUEUE_1, steps: [{call: out, body: "${ input }"}]}
`

// sink is a receiver that only counts the calls that it takes.
type sink struct {
	*httptest.Server
	calls atomic.Int64
	// refusal, unless it is zero, is the status that it answers with.
	refusal atomic.Int32
}

func newSink(tb testing.TB, delay time.Duration) *sink {
	s := &sink{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		if status := s.refusal.Load(); status != 0 {
			w.WriteHeader(int(status))
		} else {
			s.calls.Add(1)
		}
	}))
	tb.Cleanup(s.Close)
	return s
}

// await waits for as long as calls keep coming.
func (s *sink) await(tb testing.TB, calls int) {
	for seen := s.calls.Load(); seen < int64(calls); seen = s.calls.Load() {
		hubtest.Eventually(tb, "more calls", func() bool { return s.calls.Load() > seen })
	}
}

// flood sends events of 300 bytes one by one from 256 senders.
func flood(b *testing.B, hub *hubtest.Hub, agent string, events int) {
	floodWith(b, hub, agent, 256, events, order)
}

func order(n int) string { return fmt.Sprintf(`{"order":%d,%s`, n, threeLines[1:]) }

// floodWith sends events that are numbered from 1. Its senders heed a 429.
func floodWith(tb testing.TB, hub *hubtest.Hub, agent string, senders, events int, event func(n int) string) {
	var sent atomic.Int64
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for n := sent.Add(1); n <= int64(events); n = sent.Add(1) {
				body := event(int(n))
				for status := http.StatusTooManyRequests; status != http.StatusAccepted; {
					response, err := hubtest.Do(http.MethodPost, hub.Events+"/events/"+agent, body)
					status = response.Status
					if status != http.StatusAccepted && status != http.StatusTooManyRequests {
						tb.Errorf("sending: %v %.200s", err, response.Body)
						return
					}
				}
			}
		})
	}
	sending.Wait()
}

var threeLines = orderLines(3)

// reportMemory reports a figure of Linux's on a hub's memory.
func reportMemory(b *testing.B, hub *hubtest.Hub, field, unit string) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", hub.Cmd.Process.Pid))
	if match := regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status); match != nil {
		kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
		b.ReportMetric(kibibytes*1024/1e6, unit)
	}
}

// busyTime is the processor time that a hub has used, where Linux tells.
func busyTime(hub *hubtest.Hub) (busy time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", hub.Cmd.Process.Pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		first, _, _ := strings.Cut(string(stat), " ")
		nanoseconds, _ := strconv.Atoi(first)
		busy += time.Duration(nanoseconds)
	}
	return busy
}

func dataMegabytes(b *testing.B, hub *hubtest.Hub) (size float64) {
	files, err := os.ReadDir(filepath.Join(hub.Dir, ".undercover"))
	require.NoError(b, err)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += float64(info.Size()) / 1e6
		}
	}
	return size
}

func BenchmarkIdle(b *testing.B) {
	hub := hubtest.Start(b, loadConfig, "RECEIVER", newSink(b, 0).URL)
	time.Sleep(5 * time.Second)
	before := busyTime(hub)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	b.ReportMetric(100*float64(busyTime(hub)-before)/float64(b.Elapsed()), "%-of-a-core")
	reportMemory(b, hub, "VmRSS", "MB")
}

func BenchmarkSlowReceiver(b *testing.B) {
	const events = 20_000
	receiver := newSink(b, 200*time.Millisecond)
	hub := hubtest.Start(b, loadConfig, "RECEIVER", receiver.URL)
	for total := events; b.Loop(); total += events {
		flood(b, hub, "loose", events)
		receiver.await(b, total)
	}
	b.ReportMetric(float64(receiver.calls.Load())/b.Elapsed().Seconds(), "events/s")
	reportMemory(b, hub, "VmHWM", "peak-MB")
}

// BenchmarkBacklog times the draining of a paused sync queue.
func BenchmarkBacklog(b *testing.B) {
	for _, events := range []int{hubtest.Scale(2000, 10_000), hubtest.Scale(20_000, 100_000)} {
		b.Run(strconv.Itoa(events), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				receiver := newSink(b, 0)
				hub := hubtest.Start(b, loadConfig, "RECEIVER", receiver.URL)
				hub.Run("queues", "pause", "SYNC_QUEUE_1")
				flood(b, hub, "serial", events)
				b.StartTimer()
				hub.Run("queues", "resume", "SYNC_QUEUE_1")
				receiver.await(b, events)
				reportMemory(b, hub, "VmHWM", "peak-MB")
			}
		})
	}
}

// BenchmarkRetention reports the data folder's size as steady traffic goes on past a retention of 5 seconds.
func BenchmarkRetention(b *testing.B) {
	const round = 60_000
	hub := hubtest.Start(b, loadConfig, "RECEIVER", newSink(b, 0).URL, "UNDERCOVER_RETENTION", "5s")
	for b.Loop() {
		for n := 1; n <= 5; n++ {
			flood(b, hub, "loose", round)
			b.ReportMetric(dataMegabytes(b, hub), fmt.Sprintf("MB-at-%03dk", n*round/1000))
		}
	}
}

// BenchmarkStored sends a hub 100,000 events (a million with UNDERCOVER_TEST_FULL), and then reads it.
func BenchmarkStored(b *testing.B) {
	receiver := newSink(b, 0)
	hub := hubtest.Start(b, loadConfig, "RECEIVER", receiver.URL)
	events, sent := hubtest.Scale(100_000, 1_000_000), 0
	for _, total := range []int{events / 10, events} {
		b.Run(fmt.Sprint("up to ", total), func(b *testing.B) {
			flood(b, hub, "loose", total-sent)
			sent = total
			receiver.await(b, total)
			reportMemory(b, hub, "VmHWM", "peak-MB")
			b.ReportMetric(dataMegabytes(b, hub), "data-MB")
		})
	}
	one := hub.Send("loose", threeLines)
	for _, path := range []string{
		"/jobs", "/jobs?status=broken", "/jobs?status=done&agent=loose", "/jobs?agent=serial", "/jobs?key=none", "/queues",
		"/", "/console/jobs", "/console/jobs/" + one, "/console/queues", "/console/agents", "/console/agents/loose",
		"/console/routes", "/console/connectors", "/console/integrations",
	} {
		b.Run("GET "+strings.Replace(path, one, "ID", 1), func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				require.Equal(b, http.StatusOK, hub.Operate(http.MethodGet, path, "").Status)
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}
	b.Run("restart", func(b *testing.B) {
		for b.Loop() {
			hub.Restart()
		}
	})
}
