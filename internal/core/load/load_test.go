package load

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOneNameDoesntWaitBehindAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shares, gauge := Shares{Each: 1}, Gauge{}
		_, err := shares.Acquire(t.Context(), "busy")
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err = shares.Acquire(ctx, "quiet")
		require.NoError(t, err)
		_, err = shares.Acquire(ctx, "busy")
		require.ErrorIs(t, err, context.DeadlineExceeded)

		gauge.Reserve("busy", 0, totalLimit)
		require.NotNil(t, gauge.Full("busy"))
		require.Nil(t, gauge.Full("quiet"))
	})
}

func TestHeavyTrafficGivesWayForOnlyAPartOfEachSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer wayUntil.Store(0)
		began := time.Now()
		TakeWay()
		GiveWay()
		require.Equal(t, wayLasts, time.Since(began))

		var working sync.WaitGroup
		TakeWay()
		working.Go(func() {
			for range 100 {
				TakeWay()
				time.Sleep(wayLasts / 3)
			}
		})
		GiveWay()
		require.Equal(t, wayEachSecond, time.Since(began))
		working.Wait()
	})
}
