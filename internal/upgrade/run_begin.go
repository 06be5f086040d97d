package upgrade

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/job"
)

// firstTaskEvents is the length of a history whose first task is being tried for the first time.
const firstTaskEvents = 3

// fresh reports whether the job has yet to be handed to any activity.
func fresh(j *oldJob) bool { return j.State.Seq == 0 && j.State.Status == job.Running }

// mayBegin reports whether jobs go to the Begin activity.
func (r *run) mayBegin(lines [][]*oldJob) bool {
	return !r.Spec.Ticketed && !r.Unsure && !slices.ContainsFunc(lines, func(line []*oldJob) bool { return !fresh(line[0]) })
}

// begin runs the Begin activity. Being local, that gets the jobs as they are in memory, so it is given copies.
func (r *run) begin(ctx workflow.Context, summary string, t turn) workflow.Future {
	copies, lines := make([]oldJob, len(t.Sequences)), make([][]*oldJob, len(t.Sequences))
	for i, line := range t.Sequences {
		copies[i] = *line[0]
		lines[i] = []*oldJob{&copies[i]}
	}
	t.Sequences = lines
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 20 * time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		Summary:             summary,
	}), beginActivity, t)
}

// awaitStragglers waits for the jobs that Begin has left running, for as long as their process reports.
func (r *run) awaitStragglers(ctx workflow.Context, lines [][]*oldJob) {
	for stragglers := slices.Clone(lines); ; {
		if stragglers = slices.DeleteFunc(stragglers, func(line []*oldJob) bool { return !fresh(line[0]) }); len(stragglers) == 0 {
			return
		}
		before := r.reports
		heard := func() bool { return r.reports > before }
		_, _ = workflow.AwaitWithTimeout(ctx, job.LeaseTimeout, heard) // nothing cancels it
		if !heard() && !await.Signalled(ctx, job.ProgressSignal) {
			r.Unsure = true
			r.reclaim(stragglers)
		}
	}
}
