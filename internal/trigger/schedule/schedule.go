// Package schedule is the trigger of agents that run at set times. Each has a Temporal schedule, whose ticks become its jobs.
package schedule

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/trigger"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

func init() {
	trigger.Register(trigger.Kind{
		Name: "schedule", Settings: func() config.Trigger { return &Trigger{} },
		Driver: func(env trigger.Env) trigger.Driver { return &driver{Ticks: NewTicks(env)} },
	})
}

// Trigger is an agent's `schedule`.
type Trigger struct {
	Schedule *timetable.Schedule `json:"schedule" kind:"true" doc:"Runs at set times."`
}

// Of returns an agent's schedule, or nil if it has none.
func Of(a *config.Agent) *timetable.Schedule {
	if t, ok := a.Trigger.(*Trigger); ok {
		return t.Schedule
	}
	return nil
}

// Describe implements config.Trigger.
func (t *Trigger) Describe() string { return t.Schedule.Describe() }

var calendarKeys = []string{"at", "months", "days", "weekdays", "week"}

// Check implements config.Trigger.
func (t *Trigger) Check(c *config.Checker, a *config.Agent) {
	s := t.Schedule
	written := slices.DeleteFunc(append([]string{"cron", "every"}, calendarKeys...), func(key string) bool { return !s.Has(key) })
	switch {
	case len(written) > 1 && !slices.Contains(calendarKeys, written[0]):
		c.Note(s.At(written[1]), "a schedule has both `%s` and `%s`, and can have only one of them.", written[0], written[1])
	case s.Cron != nil:
		if s.Cron.Fields != nil && s.Cron.Fields.Next(time.Unix(0, 0)).IsZero() {
			c.Fail(s.At("cron"), "this would never run: its months have none of its days.")
		}
	case s.Has("every"):
		checkEvery(c, s)
	case len(s.Times) == 0:
		c.Fail(s.At("at"), "a schedule needs `at` (its times of day), `cron` or `every`.")
	default:
		checkCalendar(c, s)
	}
	checkTickInputs(c, a)
}

func checkEvery(c *config.Checker, s *timetable.Schedule) {
	switch every := s.Every.Std(); {
	case every < time.Second || every%time.Second != 0:
		c.Fail(s.At("every"), "`every` must be 1s or more, in whole seconds.")
	case every >= time.Minute && s.Zone.Location() != time.UTC && s.Clocks() == nil:
		c.Fail(s.At("every"), "with a `zone`, `every` counts from each midnight, so it must divide a day into whole minutes. Leave the zone out, or use `at`.")
	}
}

func checkCalendar(c *config.Checker, s *timetable.Schedule) {
	for key, count := range map[string]int{"months": len(s.Months), "days": len(s.Days), "weekdays": len(s.Weekdays), "week": len(s.Week)} {
		if s.Has(key) && count == 0 {
			c.Fail(s.At(key), "`%s` is empty. Leave it out to mean all.", key)
		}
	}
	if s.Has("week") && (!s.Has("weekdays") || s.Has("days")) {
		c.Fail(s.At("week"), "`week` goes with `weekdays`, and not with `days`. For a month's last day, write `days: last`.")
	}
	const leapYear = 2000
	longEnough := func(month timetable.Month) bool {
		return int(slices.Min(s.Days)) <= timetable.DaysIn(leapYear, time.Month(month))
	}
	if len(s.Days) > 0 && len(s.Months) > 0 && !slices.ContainsFunc(s.Months, longEnough) {
		c.Fail(s.At("days"), "this would never run: its months have none of its days.")
	}
}

// checkTickInputs refuses an input that no tick could give.
func checkTickInputs(c *config.Checker, a *config.Agent) {
	given, isObject := a.With.Source().(*value.Object)
	for _, input := range c.Inputs(a) {
		if input.Required() && (a.With == nil || isObject) && !slices.Contains(given.Keys(), input.Name) {
			c.Fail(a.At("schedule"), "a tick brings no input, so %s must give %q under `with`.", a.Label(), input.Name)
		}
	}
}
