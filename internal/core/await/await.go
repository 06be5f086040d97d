// Package await has the ways in which workflow code waits: for signals, times, messages and users' own
// Temporal code. Running workflows replay it, so it can't change which commands it issues.
package await

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// Drain returns the signals that have come. One that can't be read, as someone may send by hand, is dropped.
func Drain[T any](ctx workflow.Context, name string) []T {
	var received []T
	channel := workflow.GetSignalChannel(ctx, name)
	for payload := (job.Payload{}); channel.ReceiveAsync(&payload); {
		if v, err := job.Unpack[T](payload); err == nil {
			received = append(received, v)
		} else {
			workflow.GetLogger(ctx).Warn("ignoring a signal", "signal", name, "error", err)
		}
	}
	return received
}

// Signalled reports whether any of the signals is waiting to be drained.
func Signalled(ctx workflow.Context, names ...string) bool {
	for _, name := range names {
		if workflow.GetSignalChannel(ctx, name).Len() > 0 {
			return true
		}
	}
	return false
}

// Persistently runs a short activity in this worker until it succeeds.
func Persistently(ctx workflow.Context, activity, summary string, input any) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout:    time.Minute,
		ScheduleToCloseTimeout: 10 * 365 * 24 * time.Hour,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 30 * time.Second},
		Summary:                summary,
	})
	return workflow.ExecuteLocalActivity(ctx, activity, job.Pack(input)).Get(ctx, nil)
}

// Alarm is a timer that is set again only to make it ring sooner, since each setting is stored.
type Alarm struct {
	at    time.Time
	timer workflow.Future
}

// Set makes sure that the alarm rings by the given time, unless that is zero. It silences one that
// has rung, so the caller must have dealt with that.
func (a *Alarm) Set(ctx workflow.Context, at time.Time) {
	if a.Rung() {
		a.timer = nil
	}
	if !at.IsZero() && (a.timer == nil || at.Before(a.at)) {
		a.at, a.timer = at, workflow.NewTimer(ctx, max(at.Sub(workflow.Now(ctx)), time.Millisecond))
	}
}

// Pending reports whether it is set, or has rung and not been set again.
func (a *Alarm) Pending() bool { return a.timer != nil }

// Rung reports whether its time has come.
func (a *Alarm) Rung() bool { return a.timer != nil && a.timer.IsReady() }
