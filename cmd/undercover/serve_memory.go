package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// ballast makes the collector wait for a larger heap. It is never touched, so it takes no real
// memory. A higher GOGC would do the same for a small heap, but would also multiply a large one.
var ballast []byte //nolint:unused // It only has to stay reachable.

// quietFor is how long without a collection shows that the hub has little to do.
const quietFor = 20 * time.Second

// paceCollector trades memory for speed while the hub is busy, and gives it back when it isn't.
func paceCollector(ctx context.Context) {
	// The server links a profiler, which turns on sampling that nothing here reads.
	runtime.MemProfileRate = 0
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	ballast = make([]byte, 96<<20)
	go func() {
		for looks := time.Tick(quietFor / 4); ctx.Err() == nil; <-looks {
			var stats debug.GCStats
			debug.ReadGCStats(&stats)
			if time.Since(stats.LastGC) > quietFor {
				debug.FreeOSMemory()
			}
		}
	}()
}
