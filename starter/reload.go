package starter

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// catchUpRetry is the pause between tries to bring queues and schedules in step with a new config.
const catchUpRetry = 2 * time.Second

// ConfigStatus says how the last reload went, in this process.
type ConfigStatus struct {
	// Loaded is when the config in force came into force.
	Loaded time.Time `json:"loaded"`
	// Refused is when a later one was refused, and Problems says why, one fault to a line.
	Refused  time.Time `json:"refused,omitzero"`
	Problems []string  `json:"problems,omitempty"`
}

type reloads struct {
	// turn lets one reload, or one try to catch up with it, run at a time.
	turn sync.Mutex
	// behind is set while Temporal's queues and schedules may not match the config.
	behind bool
	latest atomic.Pointer[generation]
}

type generation struct {
	status ConfigStatus
	// over is closed when another config comes into force.
	over chan struct{}
}

func (r *reloads) next() <-chan struct{} { return r.latest.Load().over }

func (r *reloads) succeed() {
	fresh := &generation{status: ConfigStatus{Loaded: time.Now().UTC()}, over: make(chan struct{})}
	if old := r.latest.Swap(fresh); old != nil {
		close(old.over)
	}
}

func (r *reloads) refuse(problems []string) {
	refused := *r.latest.Load()
	refused.status.Refused, refused.status.Problems = time.Now().UTC(), problems
	r.latest.Store(&refused)
}

// ConfigStatus says when the config in force was loaded, and why a later one was refused.
func (s *Starter) ConfigStatus() ConfigStatus { return s.reloads.latest.Load().status }

// Reload puts the config that load returns in force. Requests in flight finish on the old one, and
// jobs keep the steps that they were accepted with.
//
// If load fails, the old config stays; the error is logged, kept for ConfigStatus, and returned.
// Queues and schedules that can't be changed now, as Temporal is away, are changed once it is back.
func (s *Starter) Reload(ctx context.Context, load func() (*Config, error)) error {
	s.reloads.turn.Lock()
	defer s.reloads.turn.Unlock()
	cfg, err := load()
	if err == nil {
		err = cfg.MayFollow(s.Config())
	}
	if err != nil {
		problems := strings.Split(s.Config().Secrets.Hide(err.Error()), "\n")
		s.reloads.refuse(problems)
		for _, problem := range problems {
			s.parts.Logger.Error("config refused; the old one stays in force", "problem", problem)
		}
		return err
	}
	s.parts.Config.Set(cfg)
	s.reloads.succeed()
	if err := s.catchUp(ctx); err != nil && ctx.Err() == nil {
		s.parts.Logger.Warn("queues and schedules will follow the new config once Temporal answers", "error", err)
	}
	s.parts.Logger.Info("config reloaded", "agents", len(cfg.Agents))
	return nil
}

// catchUp brings queues and schedules in step with the config. After New, it needs reloads.turn.
func (s *Starter) catchUp(ctx context.Context) error {
	err := s.Ping(ctx) // else each queue would wait out its own time-out
	if err == nil {
		err = errors.Join(s.tendQueues(ctx), s.syncSchedules(ctx))
	}
	s.reloads.behind = err != nil
	return err
}

// followReloads finishes what a reload couldn't, and then logs the jobs that it left without a part.
func (s *Starter) followReloads(ctx context.Context) {
	for {
		reloaded := s.reloads.next()
		var retry <-chan time.Time
		if s.settle(ctx) != nil {
			retry = time.After(catchUpRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-reloaded:
		case <-retry:
		}
	}
}

func (s *Starter) settle(ctx context.Context) (err error) {
	s.reloads.turn.Lock()
	if s.reloads.behind {
		err = s.catchUp(ctx)
	}
	s.reloads.turn.Unlock()
	if err != nil {
		return err
	}
	orphans, err := s.Orphans(ctx)
	for _, orphan := range orphans {
		s.parts.Logger.Warn(orphan.Message, "jobs", orphan.Jobs, "job", orphan.Job)
	}
	return err
}
