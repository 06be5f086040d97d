package admin

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
)

// RequeueOptions say how a job goes on. By default it resumes at the step that failed.
type RequeueOptions struct {
	// Restart begins the job again, with today's steps.
	Restart bool `json:"restart,omitzero"`
	// Input replaces the job's input, and restarts it.
	Input value.Doc `json:"input,omitzero"`
	// Seen makes it depend on the job being as a person saw it.
	Seen Seen `json:"-"`
}

// Seen is how a job was when it was picked. Its zero fields ask for nothing.
type Seen struct {
	Status job.Status
	// At is when. A job that someone has acted on since has changed, whatever its status.
	At time.Time
}

// Requeue lets a broken job go on, or a retrying one try now. It returns the job's new status.
func (ad *Admin) Requeue(ctx context.Context, id string, options RequeueOptions) (job.Status, error) {
	return ad.requeue(ctx, target{id, options.Seen}, options)
}

// target is a job to act on, if it is still as it was when it was picked.
type target struct {
	id   string
	seen Seen
}

func (ad *Admin) requeue(ctx context.Context, t target, options RequeueOptions) (job.Status, error) {
	if string(options.Input) == "null" {
		options.Input = nil
	}
	if !options.Restart && options.Input == nil {
		return ad.control(ctx, t, job.Requeue, nil)
	}
	return ad.control(ctx, t, job.Restart, func(run *job.Run, j *job.Job, c *job.Control) error {
		return ad.restart(run, j, c, options.Input)
	})
}

// Remove ends a job for good. A step that is in flight may still land.
func (ad *Admin) Remove(ctx context.Context, id string, seen Seen) error {
	_, err := ad.control(ctx, target{id, seen}, job.Remove, nil)
	return err
}

func (ad *Admin) control(ctx context.Context, t target, action job.Action, fill func(*job.Run, *job.Job, *job.Control) error) (job.Status, error) {
	// A shared workflow may end between the look and the signal; the job is then found elsewhere.
	for tries := 0; ; tries++ {
		record, j, err := ad.find(ctx, t.id)
		if err != nil {
			return "", err
		}
		id := j.ID
		if j.State.Status == job.Removed && action == job.Remove {
			return job.Removed, nil
		}
		if !j.State.Status.Allows(action) || t.seen.Status != "" && j.State.Status != t.seen.Status {
			return "", refusal.New(refusal.Conflict, "Can't %s the job %q: it is %s.", action, id, j.State.Status)
		}
		if !t.seen.At.IsZero() && record.Controlled[id].After(t.seen.At) {
			return "", refusal.New(refusal.Conflict, "Can't %s the job %q: it has been requeued since you saw it.", action, id)
		}
		control := job.Control{Job: id, Action: action, Tries: j.State.Lead().Tries}
		if fill != nil {
			err = fill(record.Run, j, &control)
		}
		if err == nil && record.Rescuable() {
			err = ad.store.Rescue(ctx, record)
		}
		if err == nil && !record.Run.Takes(j, action) {
			if err = ad.move(ctx, j); err == nil {
				t.seen.At = time.Time{} // the move has counted as a control
				continue
			}
		} else if err == nil {
			err = ad.store.Signal(ctx, record.Run.WorkflowID(), job.ControlSignal, control)
		}
		if err == nil && action == job.Restart && j.State.Status != job.Broken {
			return ad.awaitRestart(ctx, j)
		}
		if err == nil && action == job.Remove && j.State.Status != job.Broken && record.Run.Shared() {
			return ad.confirmRemoval(ctx, id)
		}
		if err == nil {
			record.Run.Obey(j, control, job.Now())
			return j.State.Status, nil
		} else if !store.NotFound(err) || tries >= 2 {
			return "", err
		}
	}
}

// move gets a job out of its shared workflow, so that it can restart.
func (ad *Admin) move(ctx context.Context, j *job.Job) error {
	if err := ad.store.Signal(ctx, job.Home(j.ID), job.ControlSignal, job.Control{Job: j.ID, Action: job.Move}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, restartPatience)
	defer cancel()
	if ad.store.AwaitMove(ctx, j) != nil {
		return refusal.New(refusal.Unavailable, "The job %q wasn't restarted, as its step is still in flight or no worker runs. Try again.", j.ID)
	}
	return nil
}

// confirmRemoval looks whether a job ended just before its removal came, while its workflow went on for others.
func (ad *Admin) confirmRemoval(ctx context.Context, id string) (job.Status, error) {
	if _, j, err := ad.find(ctx, id); err == nil && j.State.Status == job.Done {
		return "", refusal.New(refusal.Conflict, "Can't remove the job %q: it is done.", id)
	}
	return job.Removed, nil
}

// restartPatience is a little more than a call's default time-out.
const restartPatience = config.DefaultTimeout + 5*time.Second

// awaitRestart finds out what became of a restart, which waits for the job's step in flight and is dropped if that gets through.
func (ad *Admin) awaitRestart(ctx context.Context, j *job.Job) (job.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, restartPatience)
	defer cancel()
	state, err := ad.store.Await(ctx, j.ID, func(now *job.State) bool {
		return now.Round > j.State.Round || now.Seq > j.State.Seq && !now.Status.Allows(job.Restart)
	})
	switch {
	case state.Round > j.State.Round:
		return job.Running, nil
	case err != nil:
		return "", refusal.New(refusal.Unavailable, "The job %q hasn't restarted yet, as its step is still in flight or no worker runs. It restarts unless that step gets through.", j.ID)
	}
	return "", refusal.New(refusal.Conflict, "The job %q wasn't restarted or changed: its step in flight got through first, and it is %s.", j.ID, state.Status)
}
