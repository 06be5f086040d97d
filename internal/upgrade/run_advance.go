package upgrade

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// longestTurn is no real limit: heartbeats find a dead worker, and each step has its own time-out.
	longestTurn = 365 * 24 * time.Hour
)

// advance hands jobs to an activity.
func (r *run) advance(lines [][]*oldJob) {
	t := turn{Spec: r.Spec, Sequences: lines, Shared: r.Shared()}
	count := 0
	for _, line := range lines {
		for _, j := range line {
			r.busy[j.ID] = true
			count++
		}
	}
	summary := lines[0][0].State.Next
	if count > 1 {
		summary = fmt.Sprintf("%s (%d jobs)", summary, count)
	}
	execute, begins := r.execute, r.mayBegin(lines)
	r.Unsure = false
	if begins {
		execute = r.begin
	}
	r.errand(func(ctx workflow.Context) {
		var result job.Payload
		var news progress
		err := execute(ctx, summary, t).Get(ctx, &result)
		if err == nil {
			news, err = job.Unpack[progress](result)
		}
		r.update(news)
		if err != nil {
			r.reclaim(lines)
		} else if begins {
			r.awaitStragglers(ctx, lines)
		}
	})
}

// execute runs the Advance activity.
func (r *run) execute(ctx workflow.Context, summary string, t turn) workflow.Future {
	state := &r.Jobs[0].State
	options := workflow.ActivityOptions{
		StartToCloseTimeout: longestTurn,
		HeartbeatTimeout:    job.LeaseTimeout,
		// This paces only what follows a crash. The activity counts a step's attempts, and sets their times.
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 5 * time.Second},
		WaitForCancellation: true,
		Summary:             summary,
	}
	if wait := state.Tries.Next.Sub(workflow.Now(ctx)); state.Tries.Backlog != "" && !r.Shared() && wait > 0 {
		options.TaskQueue, options.ScheduleToStartTimeout = r.Spec.Hub.BacklogTaskQueue(state.Tries.Backlog), wait
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), advanceActivity, job.PackFor(t.Shared, t))
}

// update takes the jobs that an activity has finished with.
func (r *run) update(news progress) {
	for _, u := range news {
		r.handOver = r.handOver || u.Job == handOverMark
		if j := r.Find(u.Job); j != nil && r.busy[j.ID] && u.State.Seq > j.State.Seq {
			j.State = u.State
			r.release(j)
		}
	}
}

// reclaim takes back the jobs of an activity that was interrupted or lost, as they were handed over.
func (r *run) reclaim(lines [][]*oldJob) {
	for _, line := range lines {
		for _, j := range line {
			if r.busy[j.ID] {
				j.State.Seq++
				r.release(j)
			}
		}
	}
}

func (r *run) release(j *oldJob) {
	r.changed = true
	delete(r.busy, j.ID)
	if j.State.Status == job.Queued {
		r.returnTurn(j)
	}
}
