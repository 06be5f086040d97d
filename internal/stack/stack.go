// Package stack grows a goroutine's stack in one step, while that is still cheap.
//
// Go doubles a stack each time it runs out, and adjusts every frame on it. A short-lived goroutine
// that goes deep pays for that several times over.
package stack

// Grow makes room for running a job's steps.
//
//go:noinline
func Grow() {
	var frame [9 << 10]byte
	keep(frame[:1])
}

// GrowDeep makes room for a request to the Temporal server, with its dozens of interceptors.
//
//go:noinline
func GrowDeep() {
	var frame [20 << 10]byte
	keep(frame[:1])
}

//go:noinline
func keep([]byte) {}
