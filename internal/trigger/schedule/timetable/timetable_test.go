package timetable

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawCron(t *rapid.T, fields ...[]string) *Cron {
	var words []string
	for _, choices := range fields {
		words = append(words, rapid.SampledFrom(choices).Draw(t, "field"))
	}
	c := &Cron{}
	require.NoError(t, c.UnmarshalText([]byte(strings.Join(words, " "))))
	return c
}

// Where the clocks never change, the library that reads a crontab also knows its ticks.
func TestCronTicksAreThoseOfACrontab(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := drawCron(t, []string{"0", "*/20", "7,59"}, []string{"*", "0", "9-17", "*/5"}, []string{"*", "1", "29", "10-20/3"},
			[]string{"*", "feb", "1,7-9"}, []string{"*", "7", "mon-fri", "5-7"})
		table := Of(&Schedule{Cron: c})
		at := time.Unix(rapid.Int64Range(1_600_000_000, 2_600_000_000).Draw(t, "from"), 0).UTC()
		ticks := table.Coming(at, 12)
		require.Len(t, ticks, 12)
		for _, tick := range ticks {
			at = c.Fields.Next(at)
			require.Equal(t, at, tick)
		}
	})
}

// A backfill, a late tick and the next runs walk the timetable from different places, and must find the same ticks.
func TestEveryWalkAcrossAChangeOfTheClocksFindsTheSameTicks(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		schedule := &Schedule{Cron: drawCron(t, []string{"30", "0,45"}, []string{"*", "0,23", "1-3", "2"}, []string{"* * *"})}
		zone := rapid.SampledFrom([]string{"Europe/Berlin", "America/Nuuk", "America/Santiago", "America/Havana", "Australia/Lord_Howe"}).Draw(t, "zone")
		require.NoError(t, schedule.Zone.UnmarshalText([]byte(zone)))
		change := rapid.SampledFrom(clockChanges(schedule.Zone.Location(), 2025, 2026)).Draw(t, "change")
		table := Of(schedule)
		ticks := table.Coming(change.Add(-time.Duration(rapid.IntRange(0, 180).Draw(t, "minutes before"))*time.Minute), 8)
		for i, tick := range ticks[1:] {
			require.True(t, ticks[i].Before(tick))
			require.Equal(t, tick, table.Next(ticks[i]))
			require.Equal(t, tick, table.Latest(tick))
			require.Equal(t, ticks[i], table.Latest(tick.Add(-time.Second)))
		}
	})
}
