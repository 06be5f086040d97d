package console

import (
	"context"
	"net/url"
	"slices"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/trigger/schedule"
)

type agentRow struct {
	hub.Agent
	// Run is set for an agent on a schedule, which needs no event.
	Run    *action
	config *config.Agent
}

// State says in a word whether the agent starts jobs.
func (r agentRow) State() string {
	switch {
	case !r.Enabled:
		return "disabled"
	case r.Paused:
		return "paused"
	}
	return "enabled"
}

func (c *Console) agentRows(ctx context.Context) (rows []agentRow, err error) {
	agents, err := c.Hub.Agents(ctx)
	cfg := c.Hub.Config()
	for _, a := range agents {
		row := agentRow{Agent: a, config: cfg.Agents[a.Name]}
		if row.config == nil {
			continue // a reload has just taken it away
		}
		if schedule.Of(row.config) != nil && a.Enabled {
			row.Run = new(runNow("agents", a.Name))
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (c *Console) agents(ctx context.Context, _ url.Values) (page, error) {
	rows, err := c.agentRows(ctx)
	return page{"Agents", "agents", rows}, err
}

type agentPage struct {
	agentRow
	Steps []string
	// Sample is an event to begin a test from, and Send the request that takes it.
	Sample *listing
	Send   string
	Latest jobList
}

func (c *Console) agent(ctx context.Context, name string) (page, error) {
	rows, err := c.agentRows(ctx)
	if err != nil {
		return page{}, err
	}
	i := slices.IndexFunc(rows, func(row agentRow) bool { return row.Name == name })
	if i < 0 {
		return page{}, refusal.New(refusal.NotFound, "The config has no agent %q.", name)
	}
	a := rows[i].config
	p := agentPage{agentRow: rows[i], Sample: newListing(value.Store(a.Sample())), Send: runNow("agents", name).Call}
	for _, step := range a.Plan.Steps {
		p.Steps = append(p.Steps, step.Label())
	}
	p.Latest, err = c.brief(ctx, admin.Filter{Agent: name}, "agent", name)
	return page{name, "agent", p}, err
}

// scheduleFindings tells of the schedules that someone has paused in Temporal.
func (c *Console) scheduleFindings(ctx context.Context) (findings []finding, err error) {
	agents, err := c.Hub.Agents(ctx)
	for _, a := range agents {
		if a.Paused && a.Enabled {
			findings = append(findings, finding{
				Level: chosen, Stamp: "paused", Title: "The schedule of " + a.Name, Link: link("agents", a.Name), LinkLabel: "See the agent",
				Advice: "It was paused in Temporal, and starts no jobs until it is unpaused there.",
			})
		}
	}
	return findings, err
}
