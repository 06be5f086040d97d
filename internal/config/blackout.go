package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Blackout is a time at which a queue starts no job.
type Blackout struct {
	Source `json:"-"`
	From   Moment `json:"from" doc:"When it begins: daily (22:00), weekly (Sat 22:00) or once (2027-12-24 18:00)."`
	To     Moment `json:"to" doc:"When it ends, in the same form. A date without a time means the end of that day."`
	Zone   Zone   `json:"zone" doc:"A time zone such as Europe/Berlin. Default UTC."`
}

// The periods of a Moment: the days between its returns.
const (
	once   = 0
	daily  = 1
	weekly = 7
)

// Moment is a time on the wall clock that comes daily, weekly or once.
type Moment struct {
	period   int
	weekday  time.Weekday
	clock    time.Time // holds the date too, if it comes once
	dateOnly bool
	absolute bool // written with an offset, so no zone applies
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	written := strings.Join(strings.Fields(string(text)), " ")
	first, rest, _ := strings.Cut(written, " ")
	layouts, period := []string{"15:04", "15:04:05"}, daily
	if strings.Contains(first, "-") {
		layouts = []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339}
		period = once
	} else if day, ok := ParseWeekday(first); ok {
		m.weekday = day
		period = weekly
		written = rest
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

// spans lists the blackout's stretches that end after from and begin before about until.
func (b *Blackout) spans(from, until time.Time) []job.Span {
	if b.From.period == once {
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
	// One that is under way began up to a week ago, by the clocks of any zone.
	for day := from.AddDate(0, 0, -weekly-2); day.Before(until); day = day.AddDate(0, 0, 1) {
		if b.From.period == daily || day.Weekday() == b.From.weekday {
			spans = append(spans, job.Span{From: b.From.on(day, b.Zone), To: b.To.on(day.AddDate(0, 0, days), b.Zone)})
		}
	}
	return spans
}

func (c *Checker) blackout(b *Blackout) {
	switch {
	case !b.Has("from") || !b.Has("to"):
		c.Fail(b.Source, "a blackout needs both `from` and `to`.")
	case c.decoder.unread[b.At("from").node]:
	case b.From.period != b.To.period:
		c.Fail(b.At("to"), "`from` and `to` must both be daily, both weekly or both dated.")
	case b.From.period == once:
		if span := b.spans(time.Time{}, time.Time{})[0]; !span.To.After(span.From) {
			c.Fail(b.At("to"), "the blackout must end after it begins.")
		}
	case b.From == b.To:
		c.Fail(b.At("to"), "the blackout must end at another time than it begins.")
	}
}
