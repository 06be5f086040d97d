package hubtest

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/time/rate"
)

const steadySenders = 16

// Steady calls send with 0, 1, 2 and so on, up to perSecond times a second and from several
// goroutines, until stop is called or the test ends. stop waits for the calls, and counts them.
func Steady(tb testing.TB, perSecond int, send func(n int)) (stop func() int) {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	pace := rate.NewLimiter(rate.Limit(perSecond), 1)
	var senders sync.WaitGroup
	var count atomic.Int64
	for range steadySenders {
		senders.Go(func() {
			for pace.Wait(ctx) == nil {
				send(int(count.Add(1) - 1))
			}
		})
	}
	tb.Cleanup(senders.Wait)
	return func() int {
		cancel()
		senders.Wait()
		return int(count.Load())
	}
}
