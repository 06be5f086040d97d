package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/internal/trigger/schedule"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

// knownTicks gives, for a schedule, all of its ticks from the first listed to the last.
var knownTicks = map[string][]string{
	`{weekdays: [mon, tue, wed, thu, fri], at: ["00:00"], zone: America/Chicago}`: {
		"2027-03-11T06:00", "2027-03-12T06:00", "2027-03-15T05:00", "2027-03-16T05:00",
	},
	`{weekdays: fri, week: last, at: "17:00"}`: {
		"2027-01-29T17:00", "2027-02-26T17:00", "2027-03-26T17:00", "2027-04-30T17:00", "2027-05-28T17:00", "2027-06-25T17:00",
		"2027-07-30T17:00", "2027-08-27T17:00", "2027-09-24T17:00", "2027-10-29T17:00", "2027-11-26T17:00", "2027-12-31T17:00",
		"2028-01-28T17:00", "2028-02-25T17:00",
	},
	`{weekdays: tue, week: last, months: feb, at: "17:00"}`:   {"2027-02-23T17:00", "2028-02-29T17:00", "2029-02-27T17:00"},
	`{weekdays: [mon, fri], week: first, at: "08:00"}`:        {"2027-01-01T08:00", "2027-01-04T08:00", "2027-02-01T08:00", "2027-02-05T08:00"},
	`{days: last, at: "23:59"}`:                               {"2028-01-31T23:59", "2028-02-29T23:59", "2028-03-31T23:59", "2028-04-30T23:59"},
	`{at: "02:30", zone: America/New_York}`:                   {"2027-03-13T07:30", "2027-03-14T07:30", "2027-03-15T06:30"},
	`{at: "01:30", zone: America/New_York}`:                   {"2027-11-06T05:30", "2027-11-07T05:30", "2027-11-08T06:30"},
	`{cron: "30 2 * * *", zone: Europe/Berlin}`:               {"2027-10-30T00:30", "2027-10-31T00:30", "2027-11-01T01:30"},
	`{cron: "@daily", zone: Europe/London}`:                   {"2027-10-29T23:00", "2027-10-30T23:00", "2027-11-01T00:00"},
	`{cron: "0 12 * * 7", zone: America/Santiago}`:            {"2027-08-29T16:00", "2027-09-05T15:00", "2027-09-12T15:00"},
	`{cron: "30 * * * *", zone: Europe/Berlin}`:               {"2027-10-30T23:30", "2027-10-31T00:30", "2027-10-31T01:30", "2027-10-31T02:30"},
	`{cron: "0 9 13 * fri"}`:                                  {"2027-01-08T09:00", "2027-01-13T09:00", "2027-01-15T09:00"},
	`{cron: "0 9 * * 6-7"}`:                                   {"2027-01-02T09:00", "2027-01-03T09:00", "2027-01-09T09:00"},
	`{days: 13, weekdays: fri, at: "09:00"}`:                  {"2027-08-13T09:00", "2028-10-13T09:00"},
	`{every: 90m}`:                                            {"2027-01-01T22:30", "2027-01-02T00:00", "2027-01-02T01:30"},
	`{every: 12h, zone: America/New_York}`:                    {"2027-03-13T17:00", "2027-03-14T05:00", "2027-03-14T16:00"},
	`{at: ["02:30", "03:30"], zone: America/New_York}`:        {"2027-03-13T08:30", "2027-03-14T07:30", "2027-03-15T06:30"},
	`{at: ["06:15", "18:45"], zone: Asia/Kolkata, months: 1}`: {"2027-01-31T00:45", "2027-01-31T13:15", "2028-01-01T00:45"},
}

// drawnSchedule is a schedule with its own plain reading, which shares no code with the hub's.
type drawnSchedule struct {
	Zone           string
	Hours, Minutes []int
	Weekdays       []time.Weekday
	Week           string
	Year           int
}

var drawnSchedules = rapid.Custom(func(t *rapid.T) drawnSchedule {
	d := drawnSchedule{
		Zone: rapid.SampledFrom([]string{
			"America/New_York", "Europe/Berlin", "Europe/London", "America/Santiago", "America/Havana", "America/Nuuk", "Africa/Cairo",
			"Australia/Lord_Howe", "Australia/Adelaide", "Pacific/Chatham", "Antarctica/Troll", "Atlantic/Azores", "Asia/Beirut",
		}).Draw(t, "zone"),
		Hours:    rapid.SliceOfN(rapid.SampledFrom([]int{2, 1, 0, 3, 23, 22, 12}), 1, 3).Draw(t, "hours"),
		Minutes:  rapid.SliceOfN(rapid.SampledFrom([]int{30, 0, 15, 45, 59}), 1, 2).Draw(t, "minutes"),
		Weekdays: rapid.SliceOfN(rapid.SampledFrom([]time.Weekday{time.Sunday, time.Saturday, time.Friday, time.Thursday}), 0, 2).Draw(t, "weekdays"),
		Year:     time.Now().Year() + rapid.IntRange(-timetable.YearsBack+1, timetable.YearsAhead-1).Draw(t, "year"),
	}
	if len(d.Weekdays) > 0 {
		d.Week = rapid.SampledFrom([]string{"", "", "first", "last"}).Draw(t, "week")
	}
	return d
})

func (d drawnSchedule) yaml() string {
	var times, weekdays []string
	for _, hour := range d.Hours {
		for _, minute := range d.Minutes {
			times = append(times, fmt.Sprintf(`"%02d:%02d"`, hour, minute))
		}
	}
	text := "zone: " + d.Zone + ", at: [" + strings.Join(times, ", ") + "]"
	for _, day := range d.Weekdays {
		weekdays = append(weekdays, day.String())
	}
	if weekdays != nil {
		text += ", weekdays: [" + strings.Join(weekdays, ", ") + "]"
	}
	if d.Week != "" {
		text += ", week: " + d.Week
	}
	return "{" + text + "}"
}

// ticks watches the zone's clocks minute by minute. A time comes when they first show it, or for
// one that they skip, when they would have shown it.
func (d drawnSchedule) ticks(t *testing.T, from, to time.Time) (ticks []time.Time) {
	zone, err := time.LoadLocation(d.Zone)
	require.NoError(t, err)
	shown := func(at time.Time) time.Time {
		_, offset := at.In(zone).Zone()
		return at.Add(time.Duration(offset) * time.Second)
	}
	next := shown(from)
	for at := from; at.Before(to); at = at.Add(time.Minute) {
		for skipped := time.Duration(0); !next.After(shown(at)); next, skipped = next.Add(time.Minute), skipped+time.Minute {
			if d.matches(next) && next.Equal(shown(at)) {
				ticks = append(ticks, at)
			} else if d.matches(next) {
				ticks = append(ticks, at.Add(skipped))
			}
		}
	}
	slices.SortFunc(ticks, time.Time.Compare)
	return slices.Compact(ticks)
}

func (d drawnSchedule) matches(wall time.Time) bool {
	return slices.Contains(d.Minutes, wall.Minute()) && slices.Contains(d.Hours, wall.Hour()) &&
		(len(d.Weekdays) == 0 || slices.Contains(d.Weekdays, wall.Weekday())) &&
		(d.Week != "first" || wall.Day() <= 7) && (d.Week != "last" || wall.AddDate(0, 0, 7).Month() != wall.Month())
}

// matchingTimes asks the server for an agent's ticks from one time up to another, both included.
func matchingTimes(t *testing.T, c client.Client, agent string, from, to time.Time) (ticks []time.Time) {
	t.Helper()
	for after := from.Add(-time.Second); ; after = ticks[len(ticks)-1] {
		var page *workflowservice.ListScheduleMatchingTimesResponse
		hubtest.Eventually(t, "the schedule of "+agent, func() bool {
			page, _ = c.WorkflowService().ListScheduleMatchingTimes(t.Context(), &workflowservice.ListScheduleMatchingTimesRequest{
				Namespace: client.DefaultNamespace, ScheduleId: "undercover/" + agent, StartTime: timestamppb.New(after), EndTime: timestamppb.New(to),
			})
			return page != nil
		})
		for _, tick := range page.GetStartTime() {
			ticks = append(ticks, tick.AsTime())
		}
		if len(page.GetStartTime()) < 1000 {
			return ticks
		}
	}
}

func TestServerMatchesSchedulesAtTheRightInstants(t *testing.T) {
	t.Parallel()
	want, text := map[string][]time.Time{}, "agents:\n"
	add := func(schedule string, ticks []time.Time) {
		name := fmt.Sprint("agent-", len(want))
		want[name] = ticks
		text += fmt.Sprintf("  %s: {output: 1, schedule: %s}\n", name, schedule)
	}
	for schedule, texts := range knownTicks {
		var ticks []time.Time
		for _, text := range texts {
			tick, err := time.Parse("2006-01-02T15:04", text)
			require.NoError(t, err)
			ticks = append(ticks, tick)
		}
		if ticks[0].Year() >= time.Now().Year()-timetable.YearsBack {
			add(schedule, ticks)
		}
	}
	for seed := range hubtest.Scale(20, 400) {
		d := drawnSchedules.Example(seed)
		year := time.Date(d.Year, 1, 1, 0, 0, 0, 0, time.UTC)
		add(d.yaml(), d.ticks(t, year, year.AddDate(1, 0, 0)))
	}
	hub := hubtest.Start(t, text)
	cfg, err := config.Load(hub.Dir + "/undercover.yaml")
	require.NoError(t, err)

	c := hub.Client()
	for name, ticks := range want {
		times, first, last := schedule.Of(cfg.Agents[name]), ticks[0], ticks[len(ticks)-1]
		require.Equal(t, ticks, matchingTimes(t, c, name, first, last), "the server, for %s", times.Describe())
		table := timetable.Of(times)
		require.Equal(t, ticks, table.Coming(first.Add(-time.Second), len(ticks)), "the hub, for %s", times.Describe())
		for i := 1; i < len(ticks); i += 5 {
			require.Equal(t, ticks[i-1], table.Latest(ticks[i].Add(-time.Second)), times.Describe())
		}
	}
}
