package starter

import (
	"context"

	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/store"
	"github.com/undercover/undercover/internal/value"
)

// RequeueOptions say how a job goes on. By default it resumes at the step that failed.
type RequeueOptions struct {
	// Restart begins the job again, with today's steps.
	Restart bool `json:"restart,omitzero"`
	// Input replaces the job's input, and restarts it.
	Input JSON `json:"input,omitzero"`
}

// Requeue lets a broken job go on, or a retrying one try now. It returns the job's new status.
func (s *Starter) Requeue(ctx context.Context, id string, options RequeueOptions) (Status, error) {
	return s.requeue(ctx, target{id: id}, options)
}

// target is a job to act on, if it still has the status that it was picked for.
type target struct {
	id     string
	status Status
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
func (s *Starter) Remove(ctx context.Context, id string) error {
	_, err := s.control(ctx, target{id: id}, job.Remove, nil)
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
		if !j.State.Status.Allows(action) || t.status != "" && j.State.Status != t.status {
			return "", Refuse(Conflict, "Can't %s the job %q: it is %s.", action, id, j.State.Status)
		}
		control := job.Control{Job: id, Action: action, Tries: j.State.Tries}
		if fill != nil {
			err = fill(record.Run, j, &control)
		}
		if err == nil && record.Rescuable() {
			err = s.parts.Store.Rescue(ctx, record)
		}
		if err == nil {
			err = s.parts.Store.Signal(ctx, record.Run.WorkflowID(), job.ControlSignal, control)
		}
		if !store.NotFound(err) || tries == 2 {
			record.Run.Obey(j, control, job.Now())
			return j.State.Status, err
		}
	}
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
	return (&item{spec: &job.Spec{Plan: c.Plan}, job: &job.Job{Event: j.Event, Input: c.Input}}).fits()
}
