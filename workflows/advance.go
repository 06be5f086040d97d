package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// longestTurn is no real limit: heartbeats find a dead worker, and each step has its own time-out.
	longestTurn = 365 * 24 * time.Hour
	// sharedStateBytes is the room for the states of all the jobs in a shared workflow.
	sharedStateBytes = 1200 << 10
)

// advance hands jobs to an activity.
func (r *run) advance(lines [][]*job.Job) {
	turn := job.Turn{Spec: r.Spec, Lines: lines, Shared: r.Shared(), Again: r.Unsure}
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
	if turn.Shared {
		turn.Room = r.room(lines, count)
	}
	r.lent += turn.Room
	execute, begins := r.execute, r.mayBegin(lines)
	r.Unsure = false
	if begins {
		execute = r.begin
	}
	r.errand(func(ctx workflow.Context) {
		defer func() { r.lent -= turn.Room }()
		var result job.Payload
		var progress job.Progress
		err := execute(ctx, summary, turn).Get(ctx, &result)
		if err == nil {
			progress, err = job.Unpack[job.Progress](result)
		}
		r.update(progress)
		if err != nil {
			r.reclaim(lines)
		} else if begins {
			r.awaitStragglers(ctx, lines)
		}
	})
}

// room is how large some jobs' states may grow, so that all of a shared workflow's fit in a payload:
// what they have, and their share of what is free.
func (r *run) room(lines [][]*job.Job, count int) int {
	free, sharing := sharedStateBytes-r.lent, count
	for _, j := range r.Jobs {
		free -= r.stateBytes(j)
		if !r.busy[j.ID] && !j.State.Left && !j.State.Status.Ended() {
			sharing++
		}
	}
	room := max(free, 0) * count / sharing
	for _, j := range slices.Concat(lines...) {
		room += r.stateBytes(j)
	}
	return room
}

func (r *run) stateBytes(j *job.Job) int {
	if _, known := r.sizes[j.ID]; !known && j.State.Seq > 0 {
		r.sizes[j.ID] = len(job.Marshal(j.State))
	}
	return r.sizes[j.ID]
}

// execute runs the Advance activity.
func (r *run) execute(ctx workflow.Context, summary string, turn job.Turn) workflow.Future {
	state := &r.Jobs[0].State
	options := workflow.ActivityOptions{
		StartToCloseTimeout: longestTurn,
		HeartbeatTimeout:    job.HeartbeatTimeout,
		// This paces only what follows a crash. The activity counts a step's attempts, and sets their times.
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 5 * time.Second},
		WaitForCancellation: true,
		Summary:             summary,
	}
	if wait := state.Tries.Next.Sub(workflow.Now(ctx)); state.Tries.Held != "" && !r.Shared() && wait > 0 {
		options.TaskQueue, options.ScheduleToStartTimeout = r.Spec.Hub.BacklogTaskQueue(state.Tries.Held), wait
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), job.AdvanceActivity, job.PackFor(turn.Shared, turn))
}

// update takes the jobs that an activity has finished with.
func (r *run) update(progress job.Progress) {
	for _, u := range progress {
		if j := r.Find(u.Job); j != nil && r.busy[j.ID] && u.State.Seq > j.State.Seq {
			j.State = u.State
			r.release(j)
		}
	}
}

// reclaim takes back the jobs of an activity that was interrupted or lost, as they were handed over.
func (r *run) reclaim(lines [][]*job.Job) {
	for _, line := range lines {
		for _, j := range line {
			if r.busy[j.ID] {
				j.State.Seq++
				r.release(j)
			}
		}
	}
}

func (r *run) release(j *job.Job) {
	r.changed = true
	delete(r.busy, j.ID)
	delete(r.sizes, j.ID)
	if j.State.Status == job.Queued {
		r.returnTurn(j)
	}
}
