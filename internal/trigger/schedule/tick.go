package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
	"github.com/undercover/undercover/internal/trigger"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

// The server doesn't say whether a tick is regular or was asked for by a person, but when it
// started the tick does.
const (
	// punctual is how close to its time a regular tick usually starts.
	punctual = time.Second
	// latestStart is how late a regular tick can start, with a margin for a busy server.
	latestStart = 3 * CatchupWindow
)

// The keys of ticks' jobs begin with these.
const (
	regularKey = "tick-"
	manualKey  = "manual-"
	keyTime    = "20060102T150405Z"
)

// A tick's event.source is one of these.
const (
	regularSource = "schedule"
	manualSource  = "manual"
)

// Ticks makes jobs of the ticks of a hub's schedules.
type Ticks struct{ trigger.Env }

// NewTicks makes a Ticks.
func NewTicks(env trigger.Env) *Ticks { return &Ticks{env} }

// tickArrival is the event of a tick. Its time is the one that the tick is for.
func tickArrival(due time.Time, source string) *interp.Arrival {
	return &interp.Arrival{Event: job.Event{Time: due, Fields: job.Fields("source", source)}}
}

// SubmitTick makes the job for a tick. An error means that the tick
// should be submitted again, perhaps by another process.
//
// Each tick of a backfill or a trigger makes a job. A regular tick stands for the latest one that
// is due, so however many piled up in an outage, they make one.
func (s *Ticks) SubmitTick(ctx context.Context, tick job.Tick) (job.TickOutcome, error) {
	var table timetable.Timetable
	if err := job.Unmarshal(tick.Schedule.Timetable, &table); err != nil {
		return job.TickOutcome{}, err
	}
	regular, err := s.regular(ctx, tick, table)
	if err != nil {
		return job.TickOutcome{}, err
	}
	cfg, due := s.Config.Get(), tick.Due.UTC()
	a, overtaken := cfg.Agents[tick.Schedule.Agent], regular && !table.Next(due).After(time.Now())
	switch absent := a == nil || Of(a) == nil || regular && s.NoSchedules; {
	case absent && overtaken:
		return job.TickOutcome{Skipped: "a later tick is due"}, nil
	case absent:
		return s.turnDown(ctx, tick.Schedule.Agent)
	case !regular:
		return s.submitTick(ctx, cfg, a, tickArrival(due, manualSource), manualKey+due.Format(keyTime)+"-"+job.Digest(tick.RunID)[:10])
	case overtaken:
		due = table.Latest(time.Now())
	}
	return s.submitRegular(ctx, cfg, a, due)
}

func (s *Ticks) regular(ctx context.Context, tick job.Tick, table timetable.Timetable) (bool, error) {
	late := tick.Started.Sub(tick.Due)
	if late < -punctual || late > latestStart || !table.Latest(tick.Due).Equal(tick.Due) {
		return false, nil
	}
	if late <= punctual || time.Since(tick.Started) > latestStart {
		return true, nil
	}
	// It is late, or from a backfill that reaches up to now, and the schedule may tell which.
	schedule, err := s.read(ctx, tick.Schedule.Agent)
	if store.NotFound(err) {
		return true, nil
	}
	return err == nil && !schedule.State.GetPaused() && schedule.Info.GetCreateTime().AsTime().Before(tick.Due), err
}

// turnDown leaves a tick to a process whose config is newer or that runs schedules, unless the schedule is gone.
func (s *Ticks) turnDown(ctx context.Context, agent string) (job.TickOutcome, error) {
	if _, err := s.read(ctx, agent); store.NotFound(err) || errors.Is(err, errForeign) {
		return job.TickOutcome{Skipped: "the schedule was removed"}, nil
	}
	return job.TickOutcome{}, temporal.NewApplicationErrorWithOptions(fmt.Sprintf("this process runs no schedule for the agent %q", agent),
		"NotHere", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

func (s *Ticks) submitRegular(ctx context.Context, cfg *config.Config, a *config.Agent, due time.Time) (job.TickOutcome, error) {
	waiting, err := s.waitingTick(ctx, a, due)
	if err != nil || waiting != "" {
		return job.TickOutcome{Skipped: "the job " + waiting + " still waits to start"}, err
	}
	return s.submitTick(ctx, cfg, a, tickArrival(due, regularSource), regularKey+due.Format(keyTime))
}

// waitingTick returns the job of an earlier regular tick that is still queued, if there is one.
// The list only suggests jobs, and their histories decide, so its lag never costs a tick.
func (s *Ticks) waitingTick(ctx context.Context, a *config.Agent, due time.Time) (string, error) {
	query := fmt.Sprintf("%s = '%s' AND %s = '%s' AND ExecutionStatus = 'Running'",
		job.AgentAttribute.GetName(), a.Name, job.StatusAttribute.GetName(), job.Queued)
	if a.ID == nil {
		query += fmt.Sprintf(" AND %s STARTS_WITH '%s'", job.KeyAttribute.GetName(), regularKey)
	}
	listed, err := s.Store.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 10})
	for _, execution := range listed.GetExecutions() {
		_, j, err := s.Store.Find(ctx, execution.GetExecution().GetWorkflowId())
		if err == nil && j.State.Status == job.Queued && j.Event.Fields["source"] == regularSource && j.Event.Time.Before(due) {
			return j.ID, nil
		}
	}
	return "", err
}

func (s *Ticks) submitTick(ctx context.Context, cfg *config.Config, a *config.Agent, arrival *interp.Arrival, key string) (job.TickOutcome, error) {
	arrival.Key = key
	// Alone, so that waitingTick finds it.
	receipts, err := s.Intake.Submit(ctx, intake.Submission{Config: cfg, Agents: []*config.Agent{a}, Arrivals: []*interp.Arrival{arrival}, Trusted: true, Alone: true})
	if refusal.Final(err) {
		s.Logger.Error("a tick made no job", "agent", a.Name, "tick", arrival.Event.Time, "error", err.Error())
		return job.TickOutcome{Skipped: err.Error()}, nil
	}
	if len(receipts) == 0 {
		return job.TickOutcome{Skipped: "the agent's `if` said no"}, err
	}
	return job.TickOutcome{Job: receipts[0].ID}, nil
}
