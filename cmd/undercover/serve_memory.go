package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	sdkworker "go.temporal.io/sdk/worker"
)

const (
	// The heap grows by headroom between collections, but only by leastPercent where it would pass usualHeap.
	// Go's default, as much again, is too little for a small heap and too much for a large one.
	headroom, usualHeap       = 140 << 20, 270 << 20
	leastPercent, mostPercent = 30, 400
	// idleHeap is about what a hub has with no job in hand.
	idleHeap = 48 << 20
	// cachedWorkflows bounds the workflows kept in memory between tasks, each with its jobs' data.
	cachedWorkflows = 600
	// cachedBytes is how far the heap may grow before the cached workflows are dropped.
	cachedBytes = 64 << 20
	// quietFor is how long without a collection shows that the hub has little to do.
	quietFor = 20 * time.Second
)

// boundMemory trades memory for speed while the hub is busy, and gives it back when it isn't.
func boundMemory(ctx context.Context) {
	// The server links a profiler, which turns on sampling that nothing here reads.
	runtime.MemProfileRate = 0
	sdkworker.SetStickyWorkflowCacheSize(cachedWorkflows) // before the engine's own workers make the cache
	paced := os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""
	if paced {
		debug.SetGCPercent(mostPercent)
	}
	go func() {
		var lowest, cycles int64
		collected := time.Now()
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
		for looks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-looks {
			metrics.Read(heap)
			if int64(heap[1].Value.Uint64()) == cycles {
				if paced && time.Since(collected) > quietFor {
					debug.FreeOSMemory()
				}
				continue
			}
			live := int64(heap[0].Value.Uint64())
			cycles, collected, lowest = int64(heap[1].Value.Uint64()), time.Now(), max(min(lowest, live), idleHeap)
			if paced {
				debug.SetGCPercent(int(min(max(100*min(headroom, usualHeap-live)/live, leastPercent), mostPercent)))
			}
			// The SDK bounds its cache by count alone. It asks that no worker runs during a purge, but does
			// to each workflow just what it does to one that it evicts.
			if live > lowest+cachedBytes {
				sdkworker.PurgeStickyWorkflowCache()
				lowest = live
			}
		}
	}()
}
