package hub

import (
	"context"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
)

// ConfigStatus says how the last reload went, in this process.
type ConfigStatus struct {
	// Loaded is when the config in force came into force.
	Loaded time.Time `json:"loaded"`
	// Refused is when a later one was refused, and Problems says why, one fault to a line.
	Refused  time.Time `json:"refused,omitzero"`
	Problems []string  `json:"problems,omitempty"`
}

// ConfigStatus says when the config in force was loaded, and why a later one was refused.
func (h *Hub) ConfigStatus() ConfigStatus { return *h.status.Load() }

// Reload puts the config that load returns in force. Requests in flight finish on the old one, and
// jobs keep the steps that they were accepted with.
//
// If load fails, the old config stays; the error is logged, kept for ConfigStatus, and returned.
// Queues and schedules that can't be changed now, as Temporal is away, are changed once it is back.
func (h *Hub) Reload(ctx context.Context, load func() (*config.Config, error)) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	cfg, err := load()
	if err == nil {
		err = cfg.MayFollow(h.Config())
	}
	if err != nil {
		problems := strings.Split(h.Config().Secrets.Hide(err.Error()), "\n")
		h.status.Store(&ConfigStatus{Loaded: h.ConfigStatus().Loaded, Refused: time.Now().UTC(), Problems: problems})
		for _, problem := range problems {
			h.Logger.Error("config refused; the old one stays in force", "problem", problem)
		}
		return err
	}
	h.Live.Set(cfg)
	h.status.Store(&ConfigStatus{Loaded: time.Now().UTC()})
	if h.serving != nil {
		if err := h.catchUp(ctx, h.serving); err != nil && ctx.Err() == nil {
			h.Logger.Warn("queues and schedules will follow the new config once Temporal answers", "error", err)
		}
	}
	h.Logger.Info("config reloaded", "agents", len(cfg.Agents))
	return nil
}
