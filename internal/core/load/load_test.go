package load

import (
	"context"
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
		defer gaveWay.Store(0)
		require.True(t, NewAllowance().Take())
		began := time.Now()
		TakeWay("a", time.Hour)
		TakeWay("b", 0)
		GiveWay()
		require.Equal(t, wayEachSecond, time.Since(began))
		GiveWay()
		require.Equal(t, wayEachSecond, time.Since(began))
		require.False(t, NewAllowance().Take())

		time.Sleep(time.Second - wayEachSecond)
		time.AfterFunc(90*time.Millisecond, func() { TakeWay("a", 0) })
		GiveWay()
		require.Equal(t, 1100*time.Millisecond, time.Since(began))
	})
}
