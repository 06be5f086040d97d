package schedule

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

// mostBackfilled is how many ticks one backfill may have.
const mostBackfilled = 10_000

// Backfill names past ticks of an agent's schedule.
type Backfill struct {
	// From and To are both included. Each is an RFC 3339 time, or a date in the schedule's zone.
	// To defaults to now, and a later one counts as now.
	From, To string
	// Key, if it is set, keeps a backfill that is asked for again from making its jobs twice.
	Key    string
	Caller string
}

// Backfill makes a job for each of the ticks, in their order, even for one that ran before. It goes
// by the config, so it needs no schedule in Temporal and is exact in any year.
func (s *Ticks) Backfill(ctx context.Context, agent string, b Backfill) ([]intake.Receipt, error) {
	cfg := s.Config.Get()
	a := cfg.Agents[agent]
	if a == nil {
		return nil, refusal.New(refusal.NotFound, "There is no agent %q.%s", agent, suggest.Hint(agent, config.Names(cfg.Agents)))
	} else if Of(a) == nil {
		return nil, refusal.New(refusal.Conflict, "The agent %q has no schedule.", agent)
	}
	from, to, err := b.span(Of(a).Zone.Location())
	if err != nil {
		return nil, err
	}
	var arrivals []*interp.Arrival
	for tick := range timetable.Of(Of(a)).From(from) {
		if tick.After(to) {
			break
		} else if len(arrivals) == mostBackfilled {
			return nil, refusal.New(refusal.TooLarge, "A backfill may have %d ticks. Backfill up to %s first.", mostBackfilled, tick.Add(-time.Second).Format(time.RFC3339))
		}
		arrival := tickArrival(tick, manualSource)
		arrival.Event.Caller = b.Caller
		arrivals = append(arrivals, arrival)
	}
	if arrivals == nil {
		return nil, refusal.New(refusal.Unfit, "The agent %q has no tick from %s to %s.", agent, from.Format(time.RFC3339), to.Format(time.RFC3339))
	}
	return s.Intake.Submit(ctx, intake.Submission{Config: cfg, Agents: []*config.Agent{a}, Arrivals: arrivals, Trusted: true, Batch: true, BatchKey: b.Key})
}

func (b Backfill) span(zone *time.Location) (from, to time.Time, err error) {
	if from, _, err = readMoment("from", b.From, zone); err == nil && b.To != "" {
		_, to, err = readMoment("to", b.To, zone)
	}
	if now := time.Now().In(zone); b.To == "" || to.After(now) {
		to = now
	}
	return from, to, err
}

// readMoment returns the first and the last instant of a date, or a time as both.
func readMoment(name, text string, zone *time.Location) (first, last time.Time, err error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return config.WallClock(date, date, zone), config.WallClock(date.AddDate(0, 0, 1), date, zone).Add(-time.Second), nil
	}
	if first, err = time.Parse(time.RFC3339, text); err != nil {
		err = refusal.New(refusal.Unreadable, "`%s` must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z, not %q.", name, text)
	}
	return first, first, err
}
