package main

import (
	"os"
	"runtime"
)

// ballast makes the collector wait for a larger heap. It is never touched, so it takes no real
// memory. A higher GOGC would do the same for a small heap, but would also multiply a large one.
var ballast []byte //nolint:unused // It only has to stay reachable.

func paceCollector() {
	// The server links a profiler, which turns on sampling that nothing here reads.
	runtime.MemProfileRate = 0
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 96<<20)
	}
}
