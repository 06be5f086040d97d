package config

import (
	"cmp"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Retry is a retry policy as it is written.
type Retry struct {
	Source   `json:"-"`
	Delay    job.Duration `json:"delay,omitzero" doc:"The wait after the first failure. Default 1s."`
	Factor   float64      `json:"factor,omitzero" doc:"Each wait is this many times the one before. Default 2."`
	MaxDelay job.Duration `json:"max_delay,omitzero" doc:"The longest wait. Default 5m."`
	For      job.Duration `json:"for,omitzero" doc:"How long after the first failure the job breaks. Default 72h."`
	Attempts int          `json:"attempts,omitzero" doc:"The most attempts, the first included. Default: no limit."`
	On       Statuses     `json:"on,omitzero" doc:"The HTTP statuses that are retried, as numbers or classes (default 401, 408, 429 and 5xx), or a command's exit codes (default 75)."`
}

// Backoff returns the policy with its defaults filled in.
func (r Retry) Backoff() job.Backoff {
	delay := r.Delay.Or(time.Second)
	return job.Backoff{
		Delay:    job.Duration(delay),
		Factor:   cmp.Or(r.Factor, 2),
		MaxDelay: job.Duration(r.MaxDelay.Or(max(delay, 5*time.Minute))),
		For:      job.Duration(r.For.Or(72 * time.Hour)),
		Attempts: r.Attempts,
	}
}

func (c *Checker) retry(r Retry) {
	if r.Has("factor") && r.Factor < 1 {
		c.Fail(r.At("factor"), "factor must be 1 or more.")
	}
	if r.Has("attempts") && r.Attempts == 0 {
		c.Fail(r.At("attempts"), "attempts counts the first, so it must be 1 or more. Leave it out for no limit.")
	}
	for key, length := range map[string]job.Duration{"delay": r.Delay, "max_delay": r.MaxDelay, "for": r.For} {
		if r.Has(key) && length == 0 {
			c.Fail(r.At(key), "%s must be more than 0. For no retries, write attempts: 1.", key)
		}
	}
}

// withoutStatuses refuses `on` in the policy of something whose failures have none.
func (c *Checker) withoutStatuses(r Retry) {
	if r.Has("on") {
		c.Fail(r.At("on"), "`on` lists HTTP statuses or exit codes, so it is for `http`, `soap` and `command` connectors.")
	}
}
