package starter

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/store"
)

// RequeueOptions say how a job goes on. By default it resumes at the step that failed.
type RequeueOptions struct {
	// Restart begins the job again, with today's steps.
	Restart bool `json:"restart,omitzero"`
	// Input replaces the job's input, and restarts it.
	Input JSON `json:"input,omitzero"`
	// Seen makes it depend on the job being as a person saw it.
	Seen Seen `json:"-"`
}

// Seen is how a job was when it was picked. Its zero fields ask for nothing.
type Seen struct {
	Status Status
	// At is when. A job that someone has acted on since has changed, whatever its status.
	At time.Time
}

// Requeue lets a broken job go on, or a retrying one try now. It returns the job's new status.
func (s *Starter) Requeue(ctx context.Context, id string, options RequeueOptions) (Status, error) {
	return s.requeue(ctx, target{id, options.Seen}, options)
}

// target is a job to act on, if it is still as it was when it was picked.
type target struct {
	id   string
	seen Seen
}

func (s *Starter) requeue(ctx context.Context, t target, options RequeueOptions) (Status, error) {
	if string(options.Input) == "null" {
		options.Input = nil
	}
	if !options.Restart && options.Input == nil {
		return s.control(ctx, t, job.Requeue, nil)
	}
	return s.control(ctx, t, job.Restart, func(run *job.Run, j *job.Job, c *job.Control) error {
		return s.restart(run, j, c, options.Input)
	})
}

// Remove ends a job for good. A step that is in flight may still land.
func (s *Starter) Remove(ctx context.Context, id string) error { return s.RemoveSeen(ctx, id, Seen{}) }

// RemoveSeen is Remove for a job that must be as a person saw it.
func (s *Starter) RemoveSeen(ctx context.Context, id string, seen Seen) error {
	_, err := s.control(ctx, target{id, seen}, job.Remove, nil)
	return err
}

func (s *Starter) control(ctx context.Context, t target, action job.Action, fill func(*job.Run, *job.Job, *job.Control) error) (Status, error) {
	id := t.id
	// A shared workflow may end between the look and the signal; the job is then found elsewhere.
	for tries := 0; ; tries++ {
		record, j, err := s.find(ctx, id)
		if err != nil {
			return "", err
		}
		if j.State.Status == job.Removed && action == job.Remove {
			return job.Removed, nil
		}
		if !j.State.Status.Allows(action) || t.seen.Status != "" && j.State.Status != t.seen.Status {
			return "", Refuse(Conflict, "Can't %s the job %q: it is %s.", action, id, j.State.Status)
		}
		if !t.seen.At.IsZero() && record.Controlled[id].After(t.seen.At) {
			return "", Refuse(Conflict, "Can't %s the job %q: it has been requeued since you saw it.", action, id)
		}
		control := job.Control{Job: id, Action: action, Tries: j.State.Lead().Tries}
		if fill != nil {
			err = fill(record.Run, j, &control)
		}
		if err == nil && record.Rescuable() {
			err = s.parts.Store.Rescue(ctx, record)
		}
		if err == nil {
			err = s.parts.Store.Signal(ctx, record.Run.WorkflowID(), job.ControlSignal, control)
		}
		if err == nil && action == job.Restart && j.State.Status != job.Broken {
			return s.awaitRestart(ctx, j)
		}
		if !store.NotFound(err) || tries == 2 {
			record.Run.Obey(j, control, job.Now())
			return j.State.Status, err
		}
	}
}

// restartPatience is a little more than a call's default time-out.
const restartPatience = config.DefaultTimeout + 5*time.Second

// awaitRestart finds out what became of a restart, which waits for the job's step in flight and is dropped if that gets through.
func (s *Starter) awaitRestart(ctx context.Context, j *job.Job) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, restartPatience)
	defer cancel()
	state, err := s.parts.Store.Await(ctx, j.ID, func(now *job.State) bool {
		return now.Round > j.State.Round || now.Seq > j.State.Seq && !now.Status.Allows(job.Restart)
	})
	switch {
	case state.Round > j.State.Round:
		return job.Running, nil
	case err != nil:
		return "", Refuse(Unavailable, "The job %q hasn't restarted yet, as its step is still in flight or no worker runs. It restarts unless that step gets through.", j.ID)
	}
	return "", Refuse(Conflict, "The job %q wasn't restarted or changed: its step in flight got through first, and it is %s.", j.ID, state.Status)
}

// restart fills in a control with today's plan, and an input that fits it.
func (s *Starter) restart(run *job.Run, j *job.Job, c *job.Control, given JSON) (err error) {
	switch {
	case run.Spec.Connector != "":
		return s.restartCall(run, j, c, given)
	case run.Spec.Integration != "":
		return s.restartIntegration(run, j, c, given)
	}
	a := s.Config().Agents[run.Spec.Agent]
	if a == nil {
		return Refuse(Conflict, "The config has no agent %q any more, so the job can be requeued but not restarted.", run.Spec.Agent)
	}
	var input any
	if given == nil {
		input, err = interp.Refit(a, j)
	} else if input, err = value.ParseJSON(given); err == nil {
		input, err = a.Plan.Inputs.Fit(input, false)
	}
	if err != nil {
		return Refuse(Unfit, "The input doesn't fit the agent %q: %v.", a.Name, err)
	}
	c.Plan, c.Next, c.Input = a.Plan.Stored, interp.FirstLabel(a.Plan), value.Store(input)
	c.Edited = given != nil
	if c.Edited {
		if c.Raw, err = interp.EditedBytes(a.Plan, j, c.Input); err != nil {
			return Refuse(Unfit, "The job can't take another input: %v.", err)
		}
	}
	return (&item{spec: &job.Spec{Plan: c.Plan, Limit: run.Spec.Limit}, job: &job.Job{Event: j.Event, Input: c.Input}}).fits()
}
