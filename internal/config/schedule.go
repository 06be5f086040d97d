package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// Schedule says when an agent runs: by `at` with the lists that narrow it, by `cron`, or by `every`.
type Schedule struct {
	Source   `json:"-"`
	Times    []Clock      `json:"at" doc:"Times of day, such as 06:30."`
	Months   []Month      `json:"months" doc:"Only in these months, such as jan."`
	Days     []Day        `json:"days" doc:"Only on these days of the month: 1 to 31, or last."`
	Weekdays []Weekday    `json:"weekdays" doc:"Only on these days of the week, such as mon."`
	Week     []Week       `json:"week" doc:"Only on the first, second, third, fourth or last of each of the weekdays in a month."`
	Cron     *Cron        `json:"cron" doc:"A crontab's five fields, or a word such as @daily."`
	Every    job.Duration `json:"every" doc:"A length of time between runs, of 1s or more."`
	Zone     Zone         `json:"zone" doc:"A time zone such as Europe/Berlin. Default UTC."`
}

func (*Schedule) shorthandKey() string { return "cron" }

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

var calendarKeys = []string{"at", "months", "days", "weekdays", "week"}

func (c *checker) schedule(a *Agent) {
	s := a.Schedule
	written := slices.DeleteFunc(append([]string{"cron", "every"}, calendarKeys...), func(key string) bool { return !s.Has(key) })
	switch {
	case len(written) > 1 && !slices.Contains(calendarKeys, written[0]):
		c.note(s.At(written[1]), "a schedule has both `%s` and `%s`, and can have only one of them.", written[0], written[1])
	case s.Cron != nil:
		if s.Cron.Fields != nil && s.Cron.Fields.Next(time.Unix(0, 0)).IsZero() {
			c.fail(s.At("cron"), "this would never run: its months have none of its days.")
		}
	case s.Has("every"):
		c.every(s)
	case len(s.Times) == 0:
		c.fail(s.At("at"), "a schedule needs `at` (its times of day), `cron` or `every`.")
	default:
		c.calendar(s)
	}
	c.tickInputs(a)
}

func (c *checker) every(s *Schedule) {
	switch every := s.Every.Std(); {
	case every < time.Second || every%time.Second != 0:
		c.fail(s.At("every"), "`every` must be 1s or more, in whole seconds.")
	case every >= time.Minute && s.Zone.Location() != time.UTC && s.Clocks() == nil:
		c.fail(s.At("every"), "with a `zone`, `every` counts from each midnight, so it must divide a day into whole minutes. Leave the zone out, or use `at`.")
	}
}

func (c *checker) calendar(s *Schedule) {
	for key, count := range map[string]int{"months": len(s.Months), "days": len(s.Days), "weekdays": len(s.Weekdays), "week": len(s.Week)} {
		if s.Has(key) && count == 0 {
			c.fail(s.At(key), "`%s` is empty. Leave it out to mean all.", key)
		}
	}
	if s.Has("week") && (!s.Has("weekdays") || s.Has("days")) {
		c.fail(s.At("week"), "`week` goes with `weekdays`, and not with `days`. For a month's last day, write `days: last`.")
	}
	const leapYear = 2000
	longEnough := func(month Month) bool { return int(slices.Min(s.Days)) <= DaysIn(leapYear, time.Month(month)) }
	if len(s.Days) > 0 && len(s.Months) > 0 && !slices.ContainsFunc(s.Months, longEnough) {
		c.fail(s.At("days"), "this would never run: its months have none of its days.")
	}
}

// DaysIn returns the length of a month.
func DaysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// tickInputs refuses an input that no tick could give.
func (c *checker) tickInputs(a *Agent) {
	given, isObject := a.With.Source().(*value.Object)
	for _, input := range a.body(c.Config).Inputs {
		if input.Required() && (a.With == nil || isObject) && !slices.Contains(given.Keys(), input.Name) {
			c.fail(a.At("schedule"), "a tick brings no input, so %s must give %q under `with`.", a.label(), input.Name)
		}
	}
}
