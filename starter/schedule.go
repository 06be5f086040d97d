package starter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	schedulepb "go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/serviceerror"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

const (
	// syncPatience is how long a start or a reload waits for its schedules. After a crash the
	// server takes seconds to answer for them, and events shouldn't wait for that.
	syncPatience = 500 * time.Millisecond
	// disabledNote tells the pause of a disabled agent from one that a person made.
	disabledNote = "The agent is disabled in the hub's config."
)

// schedules is what this process still has to do about Temporal's schedules. It writes a config's
// schedules once, so that two processes with different configs don't keep undoing each other.
type schedules struct {
	mu     sync.Mutex
	config *Config
	duties map[string]*duty
	// leavers holds the agents whose schedules have to go. Until listed is set, there may be more.
	leavers map[string]bool
	listed  bool
}

// duty is about one agent's schedule.
type duty struct {
	agent *config.Agent
	table timetable.Timetable
	// written is set once the schedule has been seen to match the config, and year is when it was last in order.
	written bool
	year    int
	// looked is when the latest look at the schedule began, and next is when to look again.
	looked, next time.Time
}

// syncSchedules makes, changes and removes schedules to match the config. What it can't finish
// soon it leaves to keepSchedules, so its errors are those that a person has to mend.
func (s *Starter) syncSchedules(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	err := s.tendSchedules(ctx)
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid || errors.Is(err, store.ErrForeignSchedule) {
		return err
	}
	return nil
}

// keepSchedules tends the schedules until ctx ends.
func (s *Starter) keepSchedules(ctx context.Context) {
	s.keep(ctx, "schedules", time.Second, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		return s.tendSchedules(ctx)
	})
}

func (s *Starter) tendSchedules(ctx context.Context) error {
	if s.options.NoSchedules {
		return nil
	}
	all := &s.schedules
	all.mu.Lock()
	defer all.mu.Unlock()
	if cfg := s.Config(); cfg != all.config {
		all.adopt(cfg)
	}
	var work errgroup.Group
	work.SetLimit(startsAtOnce)
	work.Go(func() error { return s.removeSchedules(ctx, all) })
	for _, d := range all.duties {
		if time.Now().After(d.next) {
			work.Go(func() error {
				if err := s.tendSchedule(ctx, all.config, d); err != nil {
					return fmt.Errorf("the schedule of the agent %q: %w", d.agent.Name, err)
				}
				return nil
			})
		}
	}
	return work.Wait()
}

func (all *schedules) adopt(cfg *Config) {
	if all.leavers == nil {
		all.leavers = map[string]bool{}
	}
	for name, d := range all.duties {
		// The list may not show a schedule that was made a moment ago.
		all.leavers[name] = all.leavers[name] || d.written
	}
	all.config, all.duties, all.listed = cfg, map[string]*duty{}, false
	for name, a := range cfg.Agents {
		if a.Schedule != nil {
			all.duties[name] = &duty{agent: a, table: timetable.Of(a.Schedule)}
		}
	}
}

func (s *Starter) removeSchedules(ctx context.Context, all *schedules) error {
	if !all.listed {
		listed, err := s.parts.Store.Schedules(ctx)
		if err != nil {
			return fmt.Errorf("listing schedules: %w", err)
		}
		for name := range listed {
			all.leavers[name] = true
		}
		all.listed = true
	}
	for name, ours := range all.leavers {
		if ours && all.duties[name] == nil {
			if err := s.parts.Store.DeleteSchedule(ctx, name); err != nil {
				return fmt.Errorf("removing the schedule of %q: %w", name, err)
			}
		}
		delete(all.leavers, name)
	}
	return nil
}

// tendSchedule writes the config's schedule if that is still to do, and makes up for missed ticks.
// A change that meets another is dropped in silence, so it reads the schedule until nothing is left to change.
func (s *Starter) tendSchedule(ctx context.Context, cfg *Config, d *duty) error {
	st := s.parts.Store
	d.looked = time.Now()
	if !d.written {
		if created, err := st.CreateSchedule(ctx, d.schedule(nil)); err != nil {
			return err
		} else if created {
			d.settle()
			return nil
		}
	}
	for first := true; ; first = false {
		found, err := st.Schedule(ctx, d.agent.Name)
		if store.NotFound(err) && d.written { // a person or a newer config has removed it
			d.settle()
			return nil
		}
		if err != nil || behind(found) {
			return err
		}
		if err := s.makeUp(ctx, cfg, d.agent, found); err != nil {
			return err
		}
		wanted := d.revised(found)
		// A server may spell a spec in its own way, so only the first reading of that counts.
		if sameSettings(found, wanted) && (!first || proto.Equal(found.Spec, wanted.Spec)) {
			d.settle()
			return nil
		}
		if err := st.ReplaceSchedule(ctx, found, wanted); err != nil {
			return err
		}
	}
}

// revised returns what a schedule should now be. Once the config's has been written, that differs
// only in a new year, which moves on the years in which the spec follows the changes of the clocks.
func (d *duty) revised(found *store.Schedule) *store.Schedule {
	wanted := *found
	if year := d.looked.UTC().Year(); !d.written {
		wanted = *d.schedule(found)
	} else if year != d.year && bytes.Equal(found.Timetable, job.Marshal(d.table)) {
		wanted.Spec = d.table.Spec(year)
	}
	wanted.Missed = found.Info.GetMissedCatchupWindow()
	return &wanted
}

// schedule returns what the config asks for. It keeps a pause that a person made.
func (d *duty) schedule(found *store.Schedule) *store.Schedule {
	state := &schedulepb.ScheduleState{}
	if found != nil && found.State.GetNotes() != disabledNote {
		state.Paused, state.Notes = found.State.GetPaused(), found.State.GetNotes()
	}
	if !d.agent.IsEnabled() && !state.GetPaused() {
		state.Paused, state.Notes = true, disabledNote
	}
	return &store.Schedule{
		Schedule: job.Schedule{Agent: d.agent.Name, Timetable: job.Marshal(d.table)},
		Spec:     d.table.Spec(d.looked.UTC().Year()), State: state,
	}
}

// settle leaves a schedule that is in order alone, until the server could have missed another tick.
func (d *duty) settle() {
	d.written, d.year = true, d.looked.UTC().Year()
	d.next = d.table.Next(d.looked.Add(-punctual)).Add(store.CatchupWindow + punctual)
}

func sameSettings(a, b *store.Schedule) bool {
	return a.Missed == b.Missed && bytes.Equal(a.Timetable, b.Timetable) && a.State.GetPaused() == b.State.GetPaused()
}

func missedMore(found *store.Schedule) bool {
	return found.Info.GetMissedCatchupWindow() > found.Missed
}

// behind reports whether the server has neither started nor counted a tick that is past, as just
// after an outage. A change to the schedule would then hide that tick.
func behind(found *store.Schedule) bool {
	coming := found.Info.GetFutureActionTimes()
	return !found.State.GetPaused() && !missedMore(found) && len(coming) > 0 && time.Since(coming[0].AsTime()) > punctual
}

// makeUp runs the latest tick once, for all that the server has missed since the schedule last changed.
// Its key is a regular tick's, so it makes no second job if the server or another process got to it.
func (s *Starter) makeUp(ctx context.Context, cfg *Config, a *config.Agent, found *store.Schedule) error {
	if !missedMore(found) || found.State.GetPaused() || !a.IsEnabled() || found.Timetable == nil {
		return nil
	}
	var table timetable.Timetable
	err := job.Unmarshal(found.Timetable, &table)
	if latest := table.Latest(time.Now()); err == nil && latest.After(found.Info.GetUpdateTime().AsTime()) {
		_, err = s.submitRegular(ctx, cfg, a, latest)
	}
	return err
}
