package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const troubleConfig = `
connectors:
  out: {http: "${ env.RECEIVER }"}
  healthy: {http: "${ env.HEALTHY }"}
agents:
  keyed: {id: "${ input.order }", steps: [{call: out, body: "${ input }"}]}
  sleeps: {steps: [{sleep: 1h}, {call: out}]}
  waits: {steps: [{wait: wakes, correlate: "${ input.order }"}, {call: out}]}
  wakes: {correlate: "${ input.order }"}
  serial: {queue: SYNC_QUEUE_1, steps: [{call: healthy, body: "${ input }"}]}
`

// trouble is a hub with a receiver to make trouble with, and a healthy one behind a sync queue.
type trouble struct {
	*hubtest.Hub
	b                 *testing.B
	receiver, healthy *sink
}

func newTrouble(b *testing.B, refusal int32) trouble {
	t := trouble{b: b, receiver: newSink(b, 0), healthy: newSink(b, 0)}
	t.receiver.refusal.Store(refusal)
	t.Hub = hubtest.Start(b, troubleConfig, "RECEIVER", t.receiver.URL, "HEALTHY", t.healthy.URL)
	return t
}

// phase reports how fast so many things are done, and how fast the sync queue is meanwhile, which is sent up to 100 events a second.
func (t trouble) phase(name string, things int, do func()) {
	before, began := t.healthy.calls.Load(), time.Now()
	stop := hubtest.Steady(t.b, 100, func(int) { floodWith(t.b, t.Hub, "serial", 1, 1, order) })
	do()
	seconds := time.Since(began).Seconds()
	t.b.ReportMetric(float64(things)/seconds, name+"/s")
	t.b.ReportMetric(float64(t.healthy.calls.Load()-before)/seconds, "sync/s-while-"+name)
	stop()
	reportMemory(t.b, t.Hub, "VmHWM", "peak-MB")
}

func (t trouble) awaitCount(status job.Status, jobs int) {
	counter := newStarter(t.b, t.Client(), keysConfig, starter.Options{})
	for count := 0; count < jobs; {
		hubtest.Eventually(t.b, "more jobs that are "+string(status), func() bool {
			time.Sleep(time.Second)
			before := count
			count, _ = counter.Count(t.b.Context(), starter.Filter{Status: status})
			return count > before
		})
	}
}

func BenchmarkOutage(b *testing.B) {
	large := func(n int) string {
		noise := make([]byte, 250_000)
		_, _ = rand.Read(noise)
		return fmt.Sprintf(`{"order":%d,"noise":%q}`, n, hex.EncodeToString(noise))
	}
	for _, c := range []struct {
		name   string
		events int
		event  func(int) string
	}{{"small", hubtest.Scale(20_000, 100_000), order}, {"500KB", 1000, large}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				t := newTrouble(b, http.StatusServiceUnavailable)
				t.phase("accepted", c.events, func() { floodWith(b, t.Hub, "keyed", 64, c.events, c.event) })
				t.awaitCount(job.Retrying, c.events)
				t.receiver.refusal.Store(0)
				t.phase("drained", c.events, func() { t.receiver.await(b, c.events) })
			}
		})
	}
}

func BenchmarkSleepers(b *testing.B) {
	jobs := hubtest.Scale(10_000, 50_000)
	for b.Loop() {
		t := newTrouble(b, 0)
		t.phase("asleep", jobs, func() {
			floodWith(b, t.Hub, "sleeps", 64, jobs, order)
			t.awaitCount(job.Waiting, jobs)
		})
	}
}

func BenchmarkWaiters(b *testing.B) {
	for _, jobs := range []int{hubtest.Scale(300, 2000), hubtest.Scale(3000, 20_000)} {
		b.Run(strconv.Itoa(jobs), func(b *testing.B) {
			for b.Loop() {
				t := newTrouble(b, 0)
				t.phase("waiting", jobs, func() {
					floodWith(b, t.Hub, "waits", 64, jobs, order)
					t.awaitCount(job.Waiting, jobs)
				})
				t.phase("woken", jobs, func() {
					floodWith(b, t.Hub, "wakes", 64, jobs, order)
					t.receiver.await(b, jobs)
				})
			}
		})
	}
}

func BenchmarkRequeue(b *testing.B) {
	jobs := hubtest.Scale(2000, 10_000)
	for b.Loop() {
		t := newTrouble(b, http.StatusBadRequest)
		t.phase("broken", jobs, func() {
			floodWith(b, t.Hub, "keyed", 64, jobs, order)
			t.awaitCount(job.Broken, jobs)
		})
		t.receiver.refusal.Store(0)
		t.phase("requeued", jobs, func() {
			t.Run("jobs", "requeue", "--agent", "keyed")
			t.receiver.await(b, jobs)
		})
	}
}
