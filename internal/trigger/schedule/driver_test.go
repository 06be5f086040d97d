package schedule

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	schedulepb "go.temporal.io/api/schedule/v1"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

func TestARunningHubRenewsItsSchedulesEachYear(t *testing.T) {
	t.Parallel()
	d := &duty{
		agent:  &config.Agent{},
		table:  timetable.Timetable{Zone: "America/New_York", Calendars: []timetable.Calendar{{Hours: timetable.Set{2}, Minutes: timetable.Set{30}}}},
		looked: time.Date(2027, 12, 31, 7, 31, 0, 0, time.UTC),
	}
	hasSkippedTickOf2035 := func(spec *schedulepb.ScheduleSpec) bool {
		return slices.ContainsFunc(spec.GetInterval(), func(i *schedulepb.IntervalSpec) bool {
			return i.GetInterval().GetSeconds() == time.Date(2035, 3, 11, 7, 30, 0, 0, time.UTC).Unix()
		})
	}
	found := d.schedule(nil)
	found.State.Paused = true
	d.settle()
	require.False(t, hasSkippedTickOf2035(d.revised(found).Spec))

	d.looked = d.next
	require.True(t, hasSkippedTickOf2035(d.revised(found).Spec))
	require.True(t, d.revised(found).State.GetPaused())

	found.Timetable = []byte(`{"every":"1h"}`)
	require.Same(t, found.Spec, d.revised(found).Spec, "another process has a newer config")
}
