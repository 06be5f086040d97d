// Package stack spares goroutines the growing of their stacks.
//
// Go doubles a stack each time it runs out, and adjusts every frame on it. A short-lived goroutine
// that goes deep pays for that several times over.
package stack

import "time"

// patience is how long a goroutine of Go's waits for more work, at the least.
const patience = 5 * time.Second

var work = make(chan func())

// Go runs a function on a goroutine that has run others, if one is free, and else on a new one.
func Go(do func()) {
	select {
	case work <- do:
	default:
		go serve(do)
	}
}

func serve(first func()) {
	first()
	looks := time.NewTicker(patience)
	defer looks.Stop()
	for used := true; ; {
		select {
		case do := <-work:
			do()
			used = true
		case <-looks.C:
			if !used {
				return
			}
			used = false
		}
	}
}

// Grow makes room in one step for a request to the Temporal server, with its dozens of interceptors.
//
//go:noinline
func Grow() {
	var frame [20 << 10]byte
	keep(frame[:1])
}

//go:noinline
func keep([]byte) {}
