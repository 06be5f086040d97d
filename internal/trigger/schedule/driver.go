package schedule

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
	"github.com/undercover/undercover/internal/hub/upkeep"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

const (
	// syncPatience is how long a start or a reload waits for its schedules. After a crash the
	// server takes seconds to answer for them, and events shouldn't wait for that.
	syncPatience    = 500 * time.Millisecond
	schedulesAtOnce = 8
	// disabledNote tells the pause of a disabled agent from one that a person made.
	disabledNote = "The agent is disabled in the hub's config."
)

// driver keeps Temporal's schedules in step with the config.
type driver struct {
	*Ticks
	schedules schedules
}

// schedules is what this process still has to do about Temporal's schedules. It writes a config's
// schedules once, so that two processes with different configs don't keep undoing each other.
type schedules struct {
	mu     sync.Mutex
	config *config.Config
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

// Sync makes, changes and removes schedules to match the config. What it can't finish
// soon it leaves to Run, so its errors are those that a person has to mend.
func (s *driver) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	err := s.tendSchedules(ctx)
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid || errors.Is(err, errForeign) {
		return err
	}
	return nil
}

// Run tends the schedules until ctx ends.
func (s *driver) Run(ctx context.Context) {
	upkeep.Repeat(ctx, s.Logger, "schedules", time.Second, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, store.RequestTimeout)
		defer cancel()
		return s.tendSchedules(ctx)
	})
}

func (s *driver) tendSchedules(ctx context.Context) error {
	if s.NoSchedules {
		return nil
	}
	all := &s.schedules
	all.mu.Lock()
	defer all.mu.Unlock()
	if cfg := s.Config.Get(); cfg != all.config {
		all.adopt(cfg)
	}
	var work errgroup.Group
	work.SetLimit(schedulesAtOnce)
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

func (all *schedules) adopt(cfg *config.Config) {
	if all.leavers == nil {
		all.leavers = map[string]bool{}
	}
	for name, d := range all.duties {
		// The list may not show a schedule that was made a moment ago.
		all.leavers[name] = all.leavers[name] || d.written
	}
	all.config, all.duties, all.listed = cfg, map[string]*duty{}, false
	for name, a := range cfg.Agents {
		if Of(a) != nil {
			all.duties[name] = &duty{agent: a, table: timetable.Of(Of(a))}
		}
	}
}

func (s *driver) removeSchedules(ctx context.Context, all *schedules) error {
	if !all.listed {
		listed, err := s.Schedules(ctx)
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
			if err := s.delete(ctx, name); err != nil {
				return fmt.Errorf("removing the schedule of %q: %w", name, err)
			}
			s.Logger.Info("schedule removed, as the config doesn't have it", "agent", name)
		}
		delete(all.leavers, name)
	}
	return nil
}

// tendSchedule writes the config's schedule if that is still to do, and makes up for missed ticks.
// A change that meets another is dropped in silence, so it reads the schedule until nothing is left to change.
func (s *driver) tendSchedule(ctx context.Context, cfg *config.Config, d *duty) error {
	d.looked = time.Now()
	if !d.written {
		if created, err := s.create(ctx, d.schedule(nil)); err != nil {
			return err
		} else if created {
			d.settle()
			return nil
		}
	}
	for first := true; ; first = false {
		found, err := s.read(ctx, d.agent.Name)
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
		if err := s.replace(ctx, found, wanted); err != nil {
			return err
		}
	}
}

// revised returns what a schedule should now be. Once the config's has been written, that differs
// only in a new year, which moves on the years in which the spec follows the changes of the clocks.
func (d *duty) revised(found *stored) *stored {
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
func (d *duty) schedule(found *stored) *stored {
	state := &schedulepb.ScheduleState{}
	if found != nil && found.State.GetNotes() != disabledNote {
		state.Paused, state.Notes = found.State.GetPaused(), found.State.GetNotes()
	}
	if !d.agent.IsEnabled() && !state.GetPaused() {
		state.Paused, state.Notes = true, disabledNote
	}
	return &stored{
		Schedule: job.Schedule{Agent: d.agent.Name, Timetable: job.Marshal(d.table)},
		Spec:     d.table.Spec(d.looked.UTC().Year()), State: state,
	}
}

// settle leaves a schedule that is in order alone, until the server could have missed another tick.
func (d *duty) settle() {
	d.written, d.year = true, d.looked.UTC().Year()
	d.next = d.table.Next(d.looked.Add(-punctual)).Add(CatchupWindow + punctual)
}

func sameSettings(a, b *stored) bool {
	return a.Missed == b.Missed && bytes.Equal(a.Timetable, b.Timetable) && a.State.GetPaused() == b.State.GetPaused()
}

func missedMore(found *stored) bool {
	return found.Info.GetMissedCatchupWindow() > found.Missed
}

// behind reports whether the server has neither started nor counted a tick that is past, as just
// after an outage. A change to the schedule would then hide that tick.
func behind(found *stored) bool {
	coming := found.Info.GetFutureActionTimes()
	return !found.State.GetPaused() && !missedMore(found) && len(coming) > 0 && time.Since(coming[0].AsTime()) > punctual
}

// makeUp runs the latest tick once, for all that the server has missed since the schedule last changed.
// Its key is a regular tick's, so it makes no second job if the server or another process got to it.
func (s *driver) makeUp(ctx context.Context, cfg *config.Config, a *config.Agent, found *stored) error {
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
