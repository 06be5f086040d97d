package config

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Small images and Windows have no zone files.
)

// Zone is a time zone. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(text []byte) error {
	location, err := time.LoadLocation(string(text))
	if err != nil || location == time.Local {
		return fmt.Errorf("%q isn't a time zone; write one such as Europe/Berlin or UTC", text)
	}
	z.location = location
	return nil
}

// Location returns the zone for package time.
func (z Zone) Location() *time.Location {
	if z.location == nil {
		return time.UTC
	}
	return z.location
}

// WallClock returns when a zone's clocks first show a time of day on a date. A time that the
// clocks skip comes as long after the jump as it would have after the time before it.
func WallClock(date, clock time.Time, zone *time.Location) time.Time {
	wall := time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
	at := func(near time.Time) (time.Time, bool) {
		_, offset := near.In(zone).Zone()
		instant := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		_, actual := instant.Zone()
		return instant, actual == offset
	}
	before, shown := at(wall.Add(-24 * time.Hour))
	if after, ok := at(wall.Add(24 * time.Hour)); ok && !shown {
		return after
	}
	return before
}

// ParseWeekday reads a day's English name, whole or from its first three letters on.
func ParseWeekday(text string) (time.Weekday, bool) {
	for day := range time.Weekday(7) {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), strings.ToLower(text)) {
			return day, true
		}
	}
	return 0, false
}
