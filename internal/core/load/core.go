package load

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// AwaitCore paces what sets off more work than it does itself, such as a signal that wakes a workflow. Unpaced,
// that work would pile up ahead of everyone else's. It returns once few goroutines wait for a core, or soon anyway.
func AwaitCore() {
	GiveWay()
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	// One look may fall between two bursts.
	for began, calm := time.Now(), 0; calm < 2 && time.Since(began) < 100*time.Millisecond; time.Sleep(500 * time.Microsecond) {
		metrics.Read(runnable)
		if calm++; runnable[0].Value.Uint64() >= uint64(runtime.GOMAXPROCS(0)) {
			calm = 0
		}
	}
}
