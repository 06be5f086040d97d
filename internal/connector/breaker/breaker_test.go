package breaker

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func failCalls(c *Breaker, count int) (down bool) {
	for i := range count {
		c.Failed(Failure{Call: strconv.Itoa(i), Began: time.Now(), MaxDelay: time.Minute})
	}
	_, down = c.Down()
	return down
}

func TestOnlyManyCallsFailingForAWhileAreAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Breaker
		require.False(t, failCalls(&c, 1000), "a blip")
		c.Answered()
		for range 100 {
			require.False(t, failCalls(&c, crowd-1), "a few calls that never work")
			time.Sleep(time.Second)
		}
		require.True(t, failCalls(&c, crowd))
		fell := time.Now()
		require.False(t, c.BackSince(fell))
		time.Sleep(time.Second)
		require.True(t, c.Answered())
		require.True(t, c.BackSince(fell))
		require.False(t, c.BackSince(time.Now()))
	})
}

func TestProbesThinOutAndAnAnswerReleasesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Breaker
		failCalls(&c, crowd)
		time.Sleep(settle)
		require.True(t, failCalls(&c, crowd))
		probes := 0
		for began := time.Now(); time.Since(began) < time.Hour; probes++ {
			require.NoError(t, c.Wait(t.Context()))
		}
		require.InDelta(t, 770, probes, 20)
		for _, kind := range []Probe{First, Repeat} {
			require.True(t, c.TryProbe(kind), "it doesn't wait for another kind's turn")
			require.False(t, c.TryProbe(kind))
		}

		began := time.Now()
		time.AfterFunc(time.Second, func() { c.Answered() })
		for range 1000 {
			require.NoError(t, c.Wait(t.Context()))
		}
		require.Equal(t, time.Second, time.Since(began))
	})
}

func TestABacklogTricklesUntilSomethingIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Breaker
		began := time.Now()
		for range 5 {
			require.NoError(t, c.Wait(t.Context()))
		}
		require.Equal(t, 4*shortestPause, time.Since(began))
	})
}
