package upgrade

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/job"
)

// A ticket is lost only if the process dies between starting a Run and telling its queue, before
// the sender has its answer. So reminders begin soon, and then become rare.
const (
	firstReminder  = time.Minute
	reminderFactor = 10
	rarestReminder = 24 * time.Hour
)

// line is a Run's dealings with its queue.
type line struct {
	// notice is what the queue hasn't been told yet.
	notice job.Notice
	// granted holds the jobs whose turn has just come.
	granted  [][]*oldJob
	reminder await.Alarm
	patience time.Duration
}

// grant takes the turns that jobs are waiting for, and answers for those that they aren't.
func (r *run) grant(g job.Grant) {
	for _, ids := range g.Sequences {
		var taken []*oldJob
		passable := true
		for _, id := range ids {
			j := r.Find(id)
			if j != nil && passable && j.State.Status == job.Queued && !r.busy[id] && g.Number > j.Place.Grant {
				j.Place, r.busy[id] = job.Place{InQueue: true, Grant: g.Number, Holds: true}, true
				taken = append(taken, j)
			} else if !r.decline(id, j, g.Number) {
				passable = false
			}
		}
		if len(taken) > 0 {
			taken[0].State.Status = job.Running
			r.line.granted = append(r.line.granted, taken)
		}
	}
}

// decline answers a grant that came twice or late, and reports whether later jobs may pass this one.
func (r *run) decline(id string, j *oldJob, turn int64) bool {
	if j == nil {
		r.line.notice.Done = append(r.line.notice.Done, id)
		return true
	}
	if !j.State.Moved {
		// The job holds the turn after all, and gives it up as soon as it has no use for it.
		j.Place = job.Place{InQueue: true, Grant: max(turn, j.Place.Grant), Holds: true}
		// The answer names the grant's own turn, which is the one that the queue knows.
		switch held := (job.Holder{Job: id, Grant: turn}); {
		case r.busy[id]:
		case j.State.Status == job.Queued:
			j.Place.Holds, r.line.notice.Back = false, append(r.line.notice.Back, held)
		case j.State.Status == job.Broken && r.Spec.Blocks(&j.Job) && !r.Shared():
			j.Place.Holds, r.line.notice.Stopped = false, append(r.line.notice.Stopped, held)
		}
	}
	return j.State.Status.Ended()
}

// returnTurn hands back a turn that the job didn't get to use.
func (r *run) returnTurn(j *oldJob) {
	j.Place.Holds = false
	r.line.notice.Back = append(r.line.notice.Back, job.Holder{Job: j.ID, Grant: j.Place.Grant})
}

// giveUpTurn tells the queue that a job has stopped.
func (r *run) giveUpTurn(j *oldJob) {
	switch blocks := j.State.Status == job.Broken && r.Spec.Blocks(&j.Job); {
	case blocks && j.Place.Holds:
		r.line.notice.Stopped = append(r.line.notice.Stopped, job.Holder{Job: j.ID, Grant: j.Place.Grant})
	case !blocks && j.Place.InQueue:
		r.line.notice.Done = append(r.line.notice.Done, j.ID)
		j.Place.InQueue = false
	}
	j.Place.Holds = false
}

// askAgain gets a requeued job back in line.
func (r *run) askAgain(j *oldJob) {
	j.Place.InQueue = true
	r.line.notice.Tickets = append(r.line.notice.Tickets, r.ticket(j))
}

func (r *run) ticket(j *oldJob) job.Ticket {
	return job.Ticket{Job: j.ID, Lane: j.Lane, Own: !r.Shared(), Requeued: true}
}

// tellQueue sends what the queue should know, and a reminder if one is due.
func (r *run) tellQueue() error {
	notice, reminder := r.line.notice, job.Notice{Reminder: true}
	r.line.notice = job.Notice{}
	for _, j := range r.Jobs {
		if j.State.Status == job.Queued && !r.busy[j.ID] {
			reminder.Tickets = append(reminder.Tickets, r.ticket(j))
		}
	}
	due := r.line.reminder.Rung()
	if due {
		r.line.reminder = await.Alarm{}
	}
	if !reminder.Empty() && !r.line.reminder.Pending() {
		r.line.patience = min(max(r.line.patience*reminderFactor, firstReminder), rarestReminder)
		r.line.reminder.Set(r.ctx, workflow.Now(r.ctx).Add(r.line.patience))
	}
	if err := r.send("tell the queue", &notice); err != nil || !due {
		return err
	}
	return r.send("remind the queue", &reminder)
}

func (r *run) send(summary string, notice *job.Notice) error {
	if notice.Empty() {
		return nil
	}
	queue := job.QueueRef{Hub: r.Spec.Hub, Name: r.Spec.Queue}
	return await.Persistently(r.ctx, job.TellQueueActivity, summary, job.QueueWork{Queue: queue, Notice: notice})
}
