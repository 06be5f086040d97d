package timetable

import (
	"slices"
	"sort"
	"time"
)

// clockChanges returns the instants at which a zone's offset changes, in some years.
func clockChanges(zone *time.Location, first, last int) (changes []time.Time) {
	for at := time.Date(first, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() <= last; at = at.Add(24 * time.Hour) {
		if before := offset(at, zone); before != offset(at.Add(24*time.Hour), zone) {
			seconds := sort.Search(24*60*60, func(n int) bool { return offset(at.Add(time.Duration(n)*time.Second), zone) != before })
			changes = append(changes, at.Add(time.Duration(seconds)*time.Second))
		}
	}
	return changes
}

// cuts returns the hours in which the server can't be left to match the calendar. Each is a
// Calendar with one month and one day.
func (c Calendar) cuts(changes []time.Time, zone *time.Location) (cuts []Calendar) {
	for _, change := range changes {
		for _, days := range []int{-1, 0, 1} {
			date := dateOf(change.In(zone)).AddDate(0, 0, days)
			hours := c.misjudged(date, change, zone)
			if len(hours) == 0 {
				continue
			}
			i := slices.IndexFunc(cuts, func(cut Calendar) bool {
				return cut.Months[0] == int(date.Month()) && cut.Days[0] == date.Day() && slices.Equal(cut.Hours, hours)
			})
			if i < 0 {
				i, cuts = len(cuts), append(cuts, Calendar{Months: Set{int(date.Month())}, Days: Set{date.Day()}, Hours: hours})
			}
			cuts[i].Years = append(cuts[i].Years, date.Year())
		}
	}
	return cuts
}

// misjudged returns the calendar's hours on a date that the server may drop, repeat or move. It
// matches the clock time with time.Date, which has no good answer for one that is skipped or repeated.
func (c Calendar) misjudged(date, change time.Time, zone *time.Location) Set {
	local := func(hour int) time.Time { return time.Date(date.Year(), date.Month(), date.Day(), hour, 0, 0, 0, zone) }
	hours, due := c.Hours.or(allHours), c.Weekdays.has(int(date.Weekday()))
	if !c.hasDay(date) {
		return nil
	}
	// Where the clocks skip midnight, it takes the whole day for the weekday before.
	if c.Weekdays.has(int(local(0).Weekday())) != due {
		return hours
	}
	from, to := change.Add(offset(change.Add(-time.Second), zone)), change.Add(offset(change, zone))
	if to.Before(from) {
		from, to = to, from
	}
	return hours.filter(func(hour int) bool {
		start := date.Add(time.Duration(hour) * time.Hour)
		// East of Greenwich, it takes the hour before a repeated one for that one.
		return due && (start.Before(to) && from.Before(start.Add(time.Hour)) || local(hour+1).Sub(local(hour)) > time.Hour)
	})
}
