package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// drain returns the signals that have come. One that can't be read, as someone may send by hand, is dropped.
func drain[T any](ctx workflow.Context, name string) []T {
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

// signalled reports whether any of the signals is waiting to be drained.
func signalled(ctx workflow.Context, names ...string) bool {
	for _, name := range names {
		if workflow.GetSignalChannel(ctx, name).Len() > 0 {
			return true
		}
	}
	return false
}

// persistently runs a short activity in this worker until it succeeds.
func persistently(ctx workflow.Context, activity, summary string, input any) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout:    time.Minute,
		ScheduleToCloseTimeout: 10 * 365 * 24 * time.Hour,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 30 * time.Second},
		Summary:                summary,
	})
	return workflow.ExecuteLocalActivity(ctx, activity, job.Pack(input)).Get(ctx, nil)
}

// alarm is a timer that is set again only to make it ring sooner, since each setting is stored.
type alarm struct {
	at    time.Time
	timer workflow.Future
}

// set makes sure that the alarm rings by the given time, unless that is zero. It silences one that
// has rung, so the caller must have dealt with that.
func (a *alarm) set(ctx workflow.Context, at time.Time) {
	if a.rung() {
		a.timer = nil
	}
	if !at.IsZero() && (a.timer == nil || at.Before(a.at)) {
		a.at, a.timer = at, workflow.NewTimer(ctx, max(at.Sub(workflow.Now(ctx)), time.Millisecond))
	}
}

func (a *alarm) rung() bool { return a.timer != nil && a.timer.IsReady() }
