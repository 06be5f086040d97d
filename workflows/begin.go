package workflows

import (
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// firstTaskEvents is the length of a history whose first task is being tried for the first time.
const firstTaskEvents = 3

// fresh reports whether the job has yet to be handed to any activity.
func fresh(j *job.Job) bool { return j.State.Seq == 0 && j.State.Status == job.Running }

// mayBegin reports whether jobs go to the Begin activity.
func (r *run) mayBegin(lines [][]*job.Job) bool {
	return !r.Spec.Ticketed && !r.Unsure && !slices.ContainsFunc(lines, func(line []*job.Job) bool { return !fresh(line[0]) })
}

// begin runs the Begin activity. Being local, that gets the jobs as they are in memory, so it is given copies.
func (r *run) begin(ctx workflow.Context, summary string, turn job.Turn) workflow.Future {
	copies, lines := make([]job.Job, len(turn.Lines)), make([][]*job.Job, len(turn.Lines))
	for i, line := range turn.Lines {
		copies[i] = *line[0]
		lines[i] = []*job.Job{&copies[i]}
	}
	turn.Lines, turn.Again = lines, workflow.GetInfo(ctx).GetCurrentHistoryLength() > firstTaskEvents
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: job.BeginTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		Summary:             summary,
	}), job.BeginActivity, turn)
}

// awaitStragglers waits for the jobs that Begin has left running, for as long as their process reports.
func (r *run) awaitStragglers(ctx workflow.Context, lines [][]*job.Job) {
	for stragglers := slices.Clone(lines); ; {
		if stragglers = slices.DeleteFunc(stragglers, func(line []*job.Job) bool { return !fresh(line[0]) }); len(stragglers) == 0 {
			return
		}
		before := r.reports
		heard := func() bool { return r.reports > before }
		_, _ = workflow.AwaitWithTimeout(ctx, job.HeartbeatTimeout, heard) // nothing cancels it
		if !heard() && !signalled(ctx, job.ProgressSignal) {
			r.Unsure = true
			r.reclaim(stragglers)
		}
	}
}
