//go:build race

package hubtest

// Race is set when the race detector is on.
const Race = true
