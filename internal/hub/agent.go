package hub

import (
	"context"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/trigger/schedule"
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
func (h *Hub) Agents(ctx context.Context) ([]Agent, error) {
	var agents []Agent
	schedules := sync.OnceValues(func() (map[string]bool, error) { return h.Ticks.Schedules(ctx) })
	for _, a := range config.Sorted(h.Config().Agents) {
		agent := Agent{Name: a.Name, Description: a.Description, Trigger: a.Trigger.Describe(), Service: a.Service, Queue: a.Queue, Enabled: a.IsEnabled()}
		if times := schedule.Of(a); times != nil && a.IsEnabled() && !h.noSchedules {
			paused, err := schedules()
			if err != nil {
				return nil, err
			}
			agent.Paused = paused[a.Name]
			if !agent.Paused {
				agent.NextRuns = timetable.Of(times).Coming(time.Now(), nextRuns)
			}
		}
		agents = append(agents, agent)
	}
	return agents, nil
}
