package config

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Small images and Windows have no zone files.

	"github.com/undercover/undercover/internal/job"
)

// Blackout is a time at which a queue starts no job.
type Blackout struct {
	Source `json:"-"`
	From   Moment `json:"from" doc:"When it begins: daily (22:00), weekly (Sat 22:00) or once (2027-12-24 18:00)."`
	To     Moment `json:"to" doc:"When it ends, in the same form. A date without a time means the end of that day."`
	Zone   Zone   `json:"zone" doc:"A time zone such as Europe/Berlin. Default UTC."`
}

// Zone is a time zone. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	if z.location, err = time.LoadLocation(string(text)); err != nil || string(text) == "Local" {
		return fmt.Errorf("%q isn't a time zone; write one such as Europe/Berlin or UTC", text)
	}
	return nil
}

// Location returns the zone for package time.
func (z Zone) Location() *time.Location {
	if z.location == nil {
		return time.UTC
	}
	return z.location
}

// Moment is a time on the wall clock that comes daily, weekly or once.
type Moment struct {
	// period is the days between its returns, or 0 for once.
	period   int
	weekday  time.Weekday
	clock    time.Time // holds the date too, if it comes once
	dateOnly bool
	absolute bool // written with an offset, so no zone applies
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

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	written := strings.Join(strings.Fields(string(text)), " ")
	layouts, period := []string{"15:04", "15:04:05"}, 1
	if first, rest, _ := strings.Cut(written, " "); strings.Contains(first, "-") {
		layouts = []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339}
		period = 0
	} else if day, ok := ParseWeekday(first); ok {
		m.weekday, period, written = day, 7, rest
	}
	for _, layout := range layouts {
		if clock, err := time.Parse(layout, written); err == nil {
			m.period = period
			m.clock = clock
			m.dateOnly = layout == time.DateOnly
			m.absolute = layout == time.RFC3339
			return nil
		}
	}
	return fmt.Errorf("%q isn't a time; write one such as 22:00, Sat 22:00 or 2027-12-24 18:00", text)
}

// on returns the moment's time of day on a date.
func (m Moment) on(date time.Time, zone Zone) time.Time {
	if m.absolute {
		return m.clock.UTC()
	}
	return WallClock(date, m.clock, zone.Location()).UTC()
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

// spans lists the blackout's stretches that end after from and begin before about until.
func (b *Blackout) spans(from, until time.Time) []job.Span {
	if b.From.period == 0 {
		end := b.To.clock
		if b.To.dateOnly {
			end = end.AddDate(0, 0, 1)
		}
		return []job.Span{{From: b.From.on(b.From.clock, b.Zone), To: b.To.on(end, b.Zone)}}
	}
	days := (int(b.To.weekday-b.From.weekday) + 7) % 7
	if days == 0 && b.To.clock.Before(b.From.clock) {
		days = b.From.period
	}
	var spans []job.Span
	for day := from.AddDate(0, 0, -9); day.Before(until); day = day.AddDate(0, 0, 1) {
		if b.From.period == 1 || day.Weekday() == b.From.weekday {
			spans = append(spans, job.Span{From: b.From.on(day, b.Zone), To: b.To.on(day.AddDate(0, 0, days), b.Zone)})
		}
	}
	return spans
}

func (c *checker) blackout(b *Blackout) {
	switch {
	case !b.Has("from") || !b.Has("to"):
		c.fail(b.Source, "a blackout needs both `from` and `to`.")
	case c.decoder.unread[b.At("from").node]:
	case b.From.period != b.To.period:
		c.fail(b.At("to"), "`from` and `to` must both be daily, both weekly or both dated.")
	case b.From.period == 0:
		if span := b.spans(time.Time{}, time.Time{})[0]; !span.To.After(span.From) {
			c.fail(b.At("to"), "the blackout must end after it begins.")
		}
	case b.From == b.To:
		c.fail(b.At("to"), "the blackout must end at another time than it begins.")
	}
}
