package starter

import (
	"context"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/trigger/schedule/timetable"
)

// Agent describes one of the config's agents.
type Agent struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	// Trigger says in a few words what starts it.
	Trigger string `json:"trigger"`
	Service string `json:"service,omitzero"`
	Queue   string `json:"queue"`
	Enabled bool   `json:"enabled"`
	// NextRuns and Paused are for an agent on a schedule.
	NextRuns []time.Time `json:"next_runs,omitempty"`
	Paused   bool        `json:"paused,omitzero"`
}

// nextRuns is how many of a schedule's coming ticks an Agent shows.
const nextRuns = 5

// Agents describes the config's agents, by name.
func (s *Starter) Agents(ctx context.Context) ([]Agent, error) {
	var agents []Agent
	schedules := sync.OnceValues(func() (map[string]bool, error) { return s.parts.Store.Schedules(ctx) })
	for _, a := range config.Sorted(s.Config().Agents) {
		agent := Agent{Name: a.Name, Description: a.Description, Trigger: a.Describe(), Service: a.Service, Queue: a.Queue, Enabled: a.IsEnabled()}
		if a.Schedule != nil && a.IsEnabled() && !s.options.NoSchedules {
			paused, err := schedules()
			if err != nil {
				return nil, err
			}
			agent.Paused = paused[a.Name]
			if !agent.Paused {
				agent.NextRuns = timetable.Of(a.Schedule).Coming(time.Now(), nextRuns)
			}
		}
		agents = append(agents, agent)
	}
	return agents, nil
}

// RunNow hands an event to one agent, whatever its trigger.
func (s *Starter) RunNow(ctx context.Context, agent string, arrival *interp.Arrival) ([]Receipt, error) {
	cfg := s.Config()
	a := cfg.Agents[agent]
	if a == nil {
		return nil, Refuse(NotFound, "There is no agent %q.%s", agent, suggest.Hint(agent, config.Names(cfg.Agents)))
	}
	return s.Submit(ctx, Submission{Config: cfg, Agents: []*config.Agent{a}, Arrivals: []*interp.Arrival{arrival}, Trusted: true})
}
