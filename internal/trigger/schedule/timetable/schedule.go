package timetable

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
)

// Schedule says when an agent runs: by `at` with the lists that narrow it, by `cron`, or by `every`.
type Schedule struct {
	config.Source `json:"-"`
	Times         []Clock      `json:"at" doc:"Times of day, such as 06:30."`
	Months        []Month      `json:"months" doc:"Only in these months, such as jan."`
	Days          []Day        `json:"days" doc:"Only on these days of the month: 1 to 31, or last."`
	Weekdays      []Weekday    `json:"weekdays" doc:"Only on these days of the week, such as mon."`
	Week          []Week       `json:"week" doc:"Only on the first, second, third, fourth or last of each of the weekdays in a month."`
	Cron          *Cron        `json:"cron" doc:"A crontab's five fields, or a word such as @daily."`
	Every         job.Duration `json:"every" doc:"A length of time between runs, of 1s or more."`
	Zone          config.Zone  `json:"zone" doc:"A time zone such as Europe/Berlin. Default UTC."`
}

// ShorthandKey names the key that a single value stands for.
func (*Schedule) ShorthandKey() string { return "cron" }

// Describe says it in a few words.
func (s *Schedule) Describe() string {
	words := []string{"every " + s.Every.String()}
	if s.Cron != nil {
		words = []string{"cron " + s.Cron.Text}
	} else if s.Every == 0 {
		words = slices.Concat(phrase("at ", s.Times), phrase("on the ", s.Week), phrase("", s.Weekdays), phrase("day ", s.Days), phrase("in ", s.Months))
	}
	if zone := s.Zone.Location(); zone != time.UTC {
		words = append(words, "("+zone.String()+")")
	}
	return strings.Join(words, " ")
}

func phrase[T fmt.Stringer](lead string, items []T) []string {
	if len(items) == 0 {
		return nil
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = item.String()
	}
	return []string{lead + strings.Join(words, ",")}
}

// Clocks returns the times of day that the schedule runs at, or nil if it has `cron` or counts real time.
// With a zone, `every` counts from each local midnight.
func (s *Schedule) Clocks() []Clock {
	every := s.Every.Std()
	if s.Zone.Location() == time.UTC || every < time.Minute || every%time.Minute != 0 || 24*time.Hour%every != 0 {
		return s.Times
	}
	var clocks []Clock
	for since := time.Duration(0); since < 24*time.Hour; since += every {
		clocks = append(clocks, Clock(since/time.Second))
	}
	return clocks
}

// DaysIn returns the length of a month.
func DaysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}
