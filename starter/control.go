package starter

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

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
	if string(options.Input) == "null" {
		options.Input = nil
	}
	if !options.Restart && options.Input == nil {
		return s.control(ctx, id, job.Requeue, nil)
	}
	return s.control(ctx, id, job.Restart, func(run *job.Run, j *job.Job, c *job.Control) error {
		return s.restart(run, j, c, options.Input)
	})
}

// Remove ends a job for good. A step that is in flight may still land.
func (s *Starter) Remove(ctx context.Context, id string) error {
	_, err := s.control(ctx, id, job.Remove, nil)
	return err
}

func (s *Starter) control(ctx context.Context, id string, action job.Action, fill func(*job.Run, *job.Job, *job.Control) error) (Status, error) {
	// A shared workflow may end between the look and the signal; the job is then found elsewhere.
	for tries := 0; ; tries++ {
		record, j, err := s.find(ctx, id)
		if err != nil {
			return "", err
		}
		if j.State.Status == job.Removed && action == job.Remove {
			return job.Removed, nil
		}
		if !j.State.Status.Allows(action) {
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

// BulkResult says what a bulk action did.
type BulkResult struct {
	// Count is the jobs that took the action.
	Count int `json:"count"`
	// Skipped gives the reason for each of the first jobs that didn't.
	Skipped map[string]string `json:"skipped,omitempty"`
}

// RequeueAll requeues the jobs that match a filter, oldest first. Its status defaults to broken.
func (s *Starter) RequeueAll(ctx context.Context, filter Filter, restart bool) (BulkResult, error) {
	if filter.Status == "" {
		filter.Status = job.Broken
	}
	return s.each(ctx, filter, func(id string) error {
		_, err := s.Requeue(ctx, id, RequeueOptions{Restart: restart})
		return err
	})
}

// RemoveAll removes the jobs that match a filter, which must have a status.
func (s *Starter) RemoveAll(ctx context.Context, filter Filter) (BulkResult, error) {
	if filter.Status == "" {
		return BulkResult{}, Refuse(Unreadable, "Removing jobs in bulk needs a status, such as status=broken.")
	}
	return s.each(ctx, filter, func(id string) error { return s.Remove(ctx, id) })
}

const (
	controlsAtOnce = 8
	mostSkipped    = 100
)

// each lists all the jobs first, as acting on them changes the list.
func (s *Starter) each(ctx context.Context, filter Filter, act func(id string) error) (BulkResult, error) {
	var jobs []JobSummary
	filter.Limit, filter.Next = maxLimit, ""
	for more := true; more; more = filter.Next != "" {
		page, err := s.Jobs(ctx, filter)
		if err != nil {
			return BulkResult{}, err
		}
		jobs, filter.Next = append(jobs, page.Jobs...), page.Next
	}
	slices.SortStableFunc(jobs, func(a, b JobSummary) int { return a.Accepted.Compare(b.Accepted) })

	result := BulkResult{Skipped: map[string]string{}}
	var mu sync.Mutex
	var actions errgroup.Group
	actions.SetLimit(controlsAtOnce)
	if slices.ContainsFunc(jobs, func(j JobSummary) bool { q := s.Config().Queues[j.Queue]; return q != nil && q.Sync() }) {
		actions.SetLimit(1) // they get back in line in the order that they are told
	}
	for _, j := range jobs {
		actions.Go(func() error {
			err := act(j.ID)
			mu.Lock()
			defer mu.Unlock()
			refusal, refused := errors.AsType[*Refusal](err)
			if err == nil {
				result.Count++
			} else if !refused {
				return err
			} else if len(result.Skipped) < mostSkipped {
				result.Skipped[j.ID] = refusal.Message
			}
			return nil
		})
	}
	err := actions.Wait()
	return result, err
}
