// Package timetable works out the instants of a schedule, and writes them as a spec for which
// Temporal's server arrives at the same ones.
//
// A time of day comes once on each date: when the clocks skip 02:30 it comes at 03:30, and when
// they repeat 01:30 it is the first. A calendar that has all 24 hours follows real time instead,
// and so comes whenever the clocks show one of its minutes.
package timetable

import (
	"iter"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
)

// The years that Temporal's calendars cover.
const (
	firstYear = 2000
	lastYear  = 2100
)

// Timetable is a set of instants. Its JSON is stored with a schedule.
type Timetable struct {
	// Every counts real time from the start of 1970. It is zero if there are Calendars.
	Every     job.Duration `json:"every,omitzero"`
	Zone      string       `json:"zone,omitzero"`
	Calendars []Calendar   `json:"calendars,omitempty"`
}

// Calendar matches a time if each of its sets does.
type Calendar struct {
	Years  Set `json:"years,omitempty"`
	Months Set `json:"months,omitempty"`
	// Days below zero count from the month's end: -1 is its last.
	Days     Set `json:"days,omitempty"`
	Weekdays Set `json:"weekdays,omitempty"`
	Hours    Set `json:"hours,omitempty"`
	Minutes  Set `json:"minutes"`
	Second   int `json:"second,omitzero"`
}

// From yields the ticks in order, from a time on.
func (t Timetable) From(from time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		if t.Every > 0 {
			for tick := t.Latest(from.Add(-1)); ; {
				tick = tick.Add(t.Every.Std())
				if !yield(tick) {
					return
				}
			}
		}
		// A tick may fall among those of the next date, as a skipped 23:30 does, so each waits for that.
		var held []time.Time
		zone := t.location()
		for date := dateOf(from.In(zone)).AddDate(0, 0, -1); date.Year() <= lastYear; date = date.AddDate(0, 0, 1) {
			for _, c := range t.Calendars {
				held = append(held, slices.DeleteFunc(c.ticks(date, nil, zone), from.After)...)
			}
			slices.SortFunc(held, time.Time.Compare)
			for held = slices.Compact(held); len(held) > 0 && dateOf(held[0].In(zone)).Before(date); held = held[1:] {
				if !yield(held[0]) {
					return
				}
			}
		}
	}
}

// Coming returns the first few ticks after a time.
func (t Timetable) Coming(after time.Time, count int) (ticks []time.Time) {
	for tick := range t.From(after.Add(1)) {
		ticks = append(ticks, tick)
		if len(ticks) == count {
			break
		}
	}
	return ticks
}

// Next returns the first tick after a time, or the zero time if there is none.
func (t Timetable) Next(after time.Time) time.Time { return append(t.Coming(after, 1), time.Time{})[0] }

// Latest returns the last tick that isn't after a time, or the zero time if there is none.
func (t Timetable) Latest(until time.Time) (latest time.Time) {
	if every := int64(t.Every.Std() / time.Second); every > 0 {
		return time.Unix(until.Unix()/every*every, 0).UTC()
	}
	// It begins a date late and ends a date early, as the ticks of two dates may mingle.
	zone := t.location()
	for date, found := dateOf(until.In(zone)).AddDate(0, 0, 1), false; !found && date.Year() >= firstYear; date = date.AddDate(0, 0, -1) {
		found = !latest.IsZero()
		for _, c := range t.Calendars {
			for _, tick := range c.ticks(date, nil, zone) {
				if !tick.After(until) && tick.After(latest) {
					latest = tick
				}
			}
		}
	}
	return latest
}

// location falls back on UTC for a zone that this process doesn't know; the one that read the config did.
func (t Timetable) location() *time.Location {
	if zone, err := time.LoadLocation(t.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// dateOf returns a time's date as midnight in UTC, where every day has 24 hours.
func dateOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

func (c Calendar) hasDay(date time.Time) bool {
	fromEnd := date.Day() - DaysIn(date.Year(), date.Month()) - 1
	return c.Years.has(date.Year()) && c.Months.has(int(date.Month())) && (c.Days.has(date.Day()) || c.Days.has(fromEnd))
}

// ticks returns the instants of those of the calendar's times on a date that are in some hours.
func (c Calendar) ticks(date time.Time, hours Set, zone *time.Location) (ticks []time.Time) {
	if !c.hasDay(date) || !c.Weekdays.has(int(date.Weekday())) {
		return nil
	}
	for _, hour := range c.Hours.or(allHours).filter(hours.has) {
		for _, minute := range c.Minutes {
			wall := time.Date(date.Year(), date.Month(), date.Day(), hour, minute, c.Second, 0, time.UTC)
			if c.Hours == nil {
				ticks = append(ticks, showings(wall, zone)...)
			} else {
				ticks = append(ticks, config.WallClock(wall, wall, zone).UTC())
			}
		}
	}
	return ticks
}

// showings returns the instants at which a zone's clocks show a time: none, one or two.
func showings(wall time.Time, zone *time.Location) (instants []time.Time) {
	for _, near := range []time.Time{wall.AddDate(0, 0, -1), wall.AddDate(0, 0, 1)} {
		if instant := wall.Add(-offset(near, zone)); offset(instant, zone) == offset(near, zone) {
			instants = append(instants, instant)
		}
	}
	return slices.Compact(instants)
}

func offset(at time.Time, zone *time.Location) time.Duration {
	_, seconds := at.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
