package load

import (
	"sync/atomic"
	"time"
)

// A sync queue does one thing at a time, so beside heavy traffic it would get one core's share among
// thousands. While it has a backlog, heavy traffic starts nothing new for a part of each second.
const (
	wayEachSecond = 300 * time.Millisecond
	// wayLasts covers one job with a quick receiver, or a hand-over between workflows. A slow receiver leaves the time to others.
	wayLasts = 40 * time.Millisecond
)

// wayUntil is in Unix nanoseconds.
var wayUntil atomic.Int64

// TakeWay says that a sync queue is behind, and is working.
func TakeWay() { wayUntil.Store(time.Now().Add(wayLasts).UnixNano()) }

// GiveWay returns once heavy traffic may go on.
func GiveWay() {
	for {
		now := time.Now()
		wait := min(time.Unix(0, wayUntil.Load()).Sub(now), now.Truncate(time.Second).Add(wayEachSecond).Sub(now))
		if wait <= 0 {
			return
		}
		time.Sleep(wait)
	}
}
