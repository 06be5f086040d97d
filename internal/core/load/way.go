package load

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A sync queue does one thing at a time, so beside heavy traffic it would get one core's share among
// thousands. While it has a backlog, heavy traffic starts nothing new for a part of each second.
const wayEachSecond = 350 * time.Millisecond

// ways has the time until which each sync queue wants the way, and wayUntil is the latest of those, in Unix nanoseconds.
var (
	waysMu   sync.Mutex
	ways     = map[string]time.Time{}
	wayUntil atomic.Int64
	// gaveWay is when heavy traffic last did.
	gaveWay atomic.Int64
)

// TakeWay says for how long a sync queue wants the way, in place of what it said before.
func TakeWay(queue string, length time.Duration) {
	waysMu.Lock()
	defer waysMu.Unlock()
	ways[queue] = time.Now().Add(length)
	wayUntil.Store(slices.MaxFunc(slices.Collect(maps.Values(ways)), time.Time.Compare).UnixNano())
}

// GiveWay returns once heavy traffic may go on.
func GiveWay() {
	for now := time.Now(); now.UnixNano() < wayUntil.Load() && now.Sub(now.Truncate(time.Second)) < wayEachSecond; now = time.Now() {
		gaveWay.Store(now.UnixNano())
		time.Sleep(wayEachSecond / 14)
	}
}

// contended reports whether a sync queue is behind beside heavy traffic.
func contended() bool { return time.Since(time.Unix(0, gaveWay.Load())) < 2*time.Second }
