package workflows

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

// queueLink holds the notices on their way to the queue, and the timer for the next reminder.
type queueLink struct {
	unsent   []job.Notice
	reminder await.Alarm
	patience time.Duration
}

// notify sends notices one at a time, so that they arrive in order.
func (r *runner) notify(notice job.Notice) {
	link := &r.queue
	link.unsent = append(link.unsent, notice)
	if len(link.unsent) > 1 {
		return
	}
	r.inBackground(r.ctx, func(ctx workflow.Context) {
		for ; len(link.unsent) > 0; link.unsent = link.unsent[1:] {
			work := job.QueueWork{Queue: job.QueueRef{Hub: r.Spec.Hub, Name: r.Spec.Queue}, Notice: &link.unsent[0]}
			_ = await.Persistently(ctx, job.TellQueueActivity, "tell the queue", work) // it is tried until it succeeds
		}
	})
}

// remind sends a reminder if one is due, and sets the time of the next.
func (r *runner) remind() {
	link := &r.queue
	if link.reminder.Pending() && !link.reminder.Rung() {
		return
	}
	reminder, due := r.Reminder(), link.reminder.Rung()
	link.reminder = await.Alarm{}
	if reminder.Empty() {
		return
	}
	link.patience = min(max(link.patience*reminderFactor, firstReminder), rarestReminder)
	link.reminder.Set(r.ctx, workflow.Now(r.ctx).Add(link.patience))
	if due {
		r.notify(reminder)
	}
}
