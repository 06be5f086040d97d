package timetable

import (
	"slices"
	"time"

	schedulepb "go.temporal.io/api/schedule/v1"
	"google.golang.org/protobuf/types/known/durationpb"
)

// A spec is right across the changes of the clocks in these years around the one that it is written in.
const (
	YearsBack  = 3
	YearsAhead = 7
)

// Spec writes the timetable for Temporal's server. Where the clocks change and the server would
// go wrong, it cuts those hours out of the calendars and gives their ticks one by one.
func (t Timetable) Spec(year int) *schedulepb.ScheduleSpec {
	if t.Every > 0 {
		return &schedulepb.ScheduleSpec{Interval: []*schedulepb.IntervalSpec{{Interval: durationpb.New(t.Every.Std())}}}
	}
	zone := t.location()
	changes := clockChanges(zone, year-YearsBack, year+YearsAhead)
	if len(changes) > 0 && t.sameInUTC(changes, zone) {
		zone, changes = time.UTC, nil
	}
	spec := &schedulepb.ScheduleSpec{TimezoneName: zone.String()}
	var singles []time.Time
	for _, c := range t.Calendars {
		pieces := c.withFixedDays()
		for _, cut := range c.cuts(changes, zone) {
			pieces = without(pieces, cut)
			for _, year := range cut.Years {
				singles = append(singles, c.ticks(time.Date(year, time.Month(cut.Months[0]), cut.Days[0], 0, 0, 0, 0, time.UTC), cut.Hours, zone)...)
			}
		}
		for _, piece := range pieces {
			spec.StructuredCalendar = append(spec.StructuredCalendar, piece.structured())
		}
	}
	slices.SortFunc(singles, time.Time.Compare)
	for _, tick := range slices.Compact(singles) {
		// An interval counts from 1970, so one as long as the time since then comes at the tick,
		// and next after 2080.
		spec.Interval = append(spec.Interval, &schedulepb.IntervalSpec{Interval: &durationpb.Duration{Seconds: tick.Unix()}})
	}
	return spec
}

// sameInUTC reports whether the ticks come in every hour of every day, in a zone that is always whole hours off.
func (t Timetable) sameInUTC(changes []time.Time, zone *time.Location) bool {
	return !slices.ContainsFunc(t.Calendars, func(c Calendar) bool {
		return c.Hours != nil || c.Weekdays != nil || c.Days != nil || c.Months != nil
	}) && !slices.ContainsFunc(changes, func(change time.Time) bool {
		return offset(change, zone)%time.Hour != 0 || offset(change.Add(-time.Second), zone)%time.Hour != 0
	})
}

// withFixedDays returns calendars that count no day from the month's end, which the server's can't.
func (c Calendar) withFixedDays() (calendars []Calendar) {
	if len(c.Days) == 0 || c.Days[0] > 0 {
		return []Calendar{c}
	}
	const commonYear = 2001
	for length := 28; length <= 31; length++ {
		fixed := c
		fixed.Days = span(1, length).filter(func(day int) bool { return c.Days.has(day) || c.Days.has(day-length-1) })
		fixed.Months = c.Months.or(allMonths).filter(func(month int) bool {
			return DaysIn(commonYear, time.Month(month)) == length || month == 2 && length == 29
		})
		if length < 30 {
			fixed.Years = allYears.filter(func(year int) bool { return DaysIn(year, time.February) == length })
		}
		if len(fixed.Months) > 0 {
			calendars = append(calendars, fixed)
		}
	}
	return calendars
}

// without returns calendars that match what the given ones do, but for the hours of a cut.
func without(calendars []Calendar, cut Calendar) (rest []Calendar) {
	for _, c := range calendars {
		var outside []Calendar
		inside, met := c, true
		for _, field := range []struct {
			set      *Set
			cut, all Set
		}{
			{&inside.Hours, cut.Hours, allHours}, {&inside.Months, cut.Months, allMonths},
			{&inside.Days, cut.Days, allDays}, {&inside.Years, cut.Years, allYears},
		} {
			values := field.set.or(field.all)
			*field.set = values.filter(field.cut.lacks)
			if len(*field.set) > 0 {
				outside = append(outside, inside)
			}
			*field.set = values.filter(field.cut.has)
			met = met && len(*field.set) > 0
		}
		if !met {
			outside = []Calendar{c}
		}
		rest = append(rest, outside...)
	}
	return rest
}

func (c Calendar) structured() *schedulepb.StructuredCalendarSpec {
	return &schedulepb.StructuredCalendarSpec{
		Year: c.Years.ranges(), Month: c.Months.or(allMonths).ranges(), DayOfMonth: c.Days.or(allDays).ranges(),
		DayOfWeek: c.Weekdays.or(allWeekdays).ranges(), Hour: c.Hours.or(allHours).ranges(), Minute: c.Minutes.ranges(),
		Second: Set{c.Second}.ranges(),
	}
}
