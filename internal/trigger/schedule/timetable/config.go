package timetable

import (
	"maps"
	"slices"
)

// Of returns the timetable of a schedule that has been checked.
func Of(s *Schedule) Timetable {
	zone := s.Zone.Location().String()
	if s.Cron != nil {
		return Timetable{Zone: zone, Calendars: fromCron(s.Cron)}
	}
	if clocks := s.Clocks(); clocks != nil {
		dates := Calendar{Months: setOf(s.Months), Days: setOf(s.Days), Weekdays: setOf(s.Weekdays)}
		if s.Week != nil {
			dates.Days = daysOfWeeks(s.Week)
		}
		return Timetable{Zone: zone, Calendars: atClocks(dates, setOf(clocks))}
	}
	return Timetable{Every: s.Every}
}

// daysOfWeeks returns the days of the month on which a first, or a last, weekday can fall.
func daysOfWeeks(weeks []Week) Set {
	var days []int
	for _, week := range weeks {
		if week == Last {
			days = append(days, span(-7, -1)...)
		} else {
			days = append(days, span(int(week)*7-6, int(week)*7)...)
		}
	}
	return setOf(days)
}

// atClocks covers times of day with few calendars: the minutes that have the same hours share one.
func atClocks(dates Calendar, clocks Set) (calendars []Calendar) {
	pastTheHour := map[int]Set{}
	for _, clock := range clocks {
		pastTheHour[clock%3600] = append(pastTheHour[clock%3600], clock/3600)
	}
	for _, past := range slices.Sorted(maps.Keys(pastTheHour)) {
		dates.Hours, dates.Second = pastTheHour[past].orNil(allHours), past%60
		i := slices.IndexFunc(calendars, func(c Calendar) bool { return c.Second == dates.Second && slices.Equal(c.Hours, dates.Hours) })
		if i < 0 {
			i, calendars = len(calendars), append(calendars, dates)
		}
		calendars[i].Minutes = append(calendars[i].Minutes, past/60)
	}
	return calendars
}

func fromCron(line *Cron) []Calendar {
	fields := line.Fields
	bits := func(field uint64, all Set) Set {
		return all.filter(func(n int) bool { return field&(1<<n) != 0 }).orNil(all)
	}
	c := Calendar{
		Months: bits(fields.Month, allMonths), Days: bits(fields.Dom, allDays), Weekdays: bits(fields.Dow, allWeekdays),
		Hours: bits(fields.Hour, allHours), Minutes: bits(fields.Minute, allMinutes).or(allMinutes),
	}
	if !line.EitherDay {
		return []Calendar{c}
	}
	byDay, byWeekday := c, c
	byDay.Weekdays, byWeekday.Days = nil, nil
	return []Calendar{byDay, byWeekday}
}
