package activities

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/job"
)

// outageNap is how often a job that failed during an outage looks whether the connector is back.
// Only probes fail then, so there are few such jobs.
const outageNap = 10 * time.Second

// released reports whether a retrying job needn't wait for the time of its next attempt.
func (t *turn) released(j *job.Job) bool {
	tries := &j.State.Tries
	return tries.Held != "" || tries.Outage != "" && t.circuits.Of(tries.Outage).BackSince(tries.Failures[len(tries.Failures)-1].Time)
}

// nap is how long a retrying job sleeps before it is looked at again.
func nap(j *job.Job) time.Duration {
	wait := max(time.Until(j.State.Tries.Next), time.Millisecond)
	if j.State.Tries.Outage != "" {
		return min(wait, outageNap)
	}
	return wait
}

// AwaitBacklog returns when a worker may take the next job from a connector's backlog.
func (a *Activities) AwaitBacklog(ctx context.Context, connector string) error {
	return a.circuits.Of(connector).Wait(ctx)
}
