package starter

import (
	"context"
	"fmt"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
)

// IntegrationRequest says how to run an integration. All of it is optional.
type IntegrationRequest struct {
	// IDs is a list that limits the run to the records with those keys.
	IDs JSON `json:"ids,omitzero"`
	// Input is an object, which the integration's expressions see as `input`.
	Input JSON `json:"input,omitzero"`
	// Key is the key against duplicates, and Caller is who asks.
	Key    string `json:"-"`
	Caller string `json:"-"`
}

// IntegrationRun is how a job's integration stands.
type IntegrationRun struct {
	// Name is the integration's. For a job that runs several, it is the latest, and the counts are of all.
	Name string `json:"name"`
	// Status is the job's while the integration is under way, and then done.
	Status Status `json:"status"`
	// Succeeded includes the Corrected records: those that failed, were requeued and got through.
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Corrected int `json:"corrected"`
	// File is the one that an export writes.
	File     string       `json:"file,omitzero"`
	Started  time.Time    `json:"started"`
	Duration job.Duration `json:"duration"`
}

// RunIntegration starts a job that runs one integration, and returns once that is stored.
func (s *Starter) RunIntegration(ctx context.Context, name string, request IntegrationRequest) ([]Receipt, error) {
	cfg := s.Config()
	in := cfg.Integrations[name]
	if in == nil {
		return nil, Refuse(NotFound, "There is no integration %q.%s", name, suggest.Hint(name, config.Names(cfg.Integrations)))
	}
	if request.Key == job.FailedRecordKey {
		return nil, Refuse(Unfit, "The key %q is kept for failed records.", request.Key)
	}
	input, isObject := request.Input.Value().(*value.Object)
	if !isObject && request.Input.Value() != nil {
		return nil, Refuse(Unfit, "`input` must be an object.")
	}
	input = input.Clone()
	if request.IDs != nil {
		input.Set("ids", request.IDs.Value())
	}
	plan, err := runPlan(in, input)
	if err != nil {
		return nil, err
	}
	it := &item{
		spec: s.integrationSpec(cfg.Queues[in.Queue], name, plan), scope: "integration/" + request.Caller, alone: true,
		job: &job.Job{
			Key: request.Key, Event: job.Event{Time: job.Now(), Caller: request.Caller}, Input: value.Store(input),
			State: interp.Start(plan),
		},
	}
	if err := it.fits(); err != nil {
		return nil, err
	}
	return s.submit(ctx, []*item{it}, false)
}

// runPlan returns the plan for a run with an input, whose `ids` are the run's.
func runPlan(in *config.Integration, input *value.Object) (*config.Plan, error) {
	ids, limited := input.Lookup("ids")
	if !limited {
		return in.Plans.All, nil
	}
	if in.From.Key == "" {
		return nil, Refuse(Unfit, "The integration %q has no `key` under `from`, so it can't be limited to ids.", in.Name)
	}
	if _, err := interp.IDs(ids); err != nil {
		return nil, Refuse(Unfit, "%v.", err)
	}
	return in.Plans.ByIDs, nil
}

// integrationSpec gives the integration's name as the agent too, so that its jobs can be listed by it.
func (s *Starter) integrationSpec(queue *config.Queue, name string, plan *config.Plan) *job.Spec {
	spec := s.spec(queue, false, plan)
	spec.Agent, spec.Integration = name, name
	return spec
}

// Park is for the worker plugin: it makes a broken job of each of a run's failed records.
func (s *Starter) Park(ctx context.Context, run *interp.Transfer, failed []job.FailedRecord) error {
	plan := run.RecordPlan(run.Name)
	spec := s.integrationSpec(s.Config().Queues[config.DefaultQueue], run.Name, plan)
	spec.Ticketed, spec.Sync = false, false // a job that is born broken has no turn to wait for
	items := make([]*item, len(failed))
	for i, f := range failed {
		f.Failure.Step = interp.FirstLabel(plan)
		scope := fmt.Sprintf("record/%s/%d/%s", run.Key, f.Origin.Number, job.Digest(string(f.Record)))
		items[i] = &item{spec: spec, scope: scope, alone: true, job: &job.Job{
			Key: job.FailedRecordKey, Parent: run.Job.ID, Depth: run.Job.Depth + 1,
			Event: job.Event{Time: job.Now(), Body: job.Marshal(f.Origin)}, Input: f.Record,
			State: job.BrokenState(&f.Failure, 1),
		}}
		if items[i].fits() != nil {
			return fmt.Errorf("a record failed that is too large to keep as a job, at %s", f.Failure.Message)
		}
	}
	if _, err := s.submit(ctx, items, false); err != nil {
		return forStep(err)
	}
	return nil
}

func (s *Starter) integrationRun(ctx context.Context, run *job.Run, j *job.Job) (*IntegrationRun, error) {
	totals, state := j.State.Integrated, &j.State
	switch {
	case run.Spec.Integration != "" && j.Key == job.FailedRecordKey, totals == nil && run.Spec.Integration == "":
		return nil, nil
	case totals == nil:
		return &IntegrationRun{Name: run.Spec.Integration, Status: state.Status, Started: j.Event.Time}, nil
	}
	view := &IntegrationRun{Name: totals.Name, Status: job.Done, File: totals.File, Started: totals.Started}
	until := totals.Updated
	if state.Lead().Integration != nil {
		view.Status = state.Status
		if !state.Status.Stopped() {
			until = job.Now()
		}
	} else if !totals.Done {
		view.Status = job.Broken // and on_error let the job go on
	}
	view.Duration = job.Duration(until.Sub(totals.Started).Round(time.Millisecond))
	var err error
	if totals.Failed > 0 {
		view.Corrected, err = s.Count(ctx, Filter{Status: job.Done, Parent: j.ID, Key: job.FailedRecordKey, Since: totals.Started})
	}
	view.Corrected = min(view.Corrected, totals.Failed)
	view.Succeeded = totals.Succeeded + view.Corrected
	view.Failed = totals.Failed - view.Corrected
	return view, err
}

// correct returns a job's output with today's counts, if that is the result of a run that no agent started.
func (r *IntegrationRun) correct(run *job.Run, output JSON) JSON {
	if r == nil || r.Corrected == 0 || run.Spec.Integration == "" || output == nil {
		return output
	}
	result := output.Value().(*value.Object)
	result.Set("succeeded", r.Succeeded)
	result.Set("failed", r.Failed)
	return value.Store(result)
}

// restartIntegration is restart for a run that no agent started, or for a failed record.
func (s *Starter) restartIntegration(run *job.Run, j *job.Job, c *job.Control, given JSON) (err error) {
	in := s.Config().Integrations[run.Spec.Integration]
	if in == nil {
		return Refuse(Conflict, "The config has no integration %q any more, so the job can be requeued but not restarted.", run.Spec.Integration)
	}
	input := j.Input.Value()
	c.Edited = given != nil
	if c.Edited {
		input, _ = value.ParseJSON(given)
	}
	fields, isObject := input.(*value.Object)
	if !isObject {
		return Refuse(Unfit, "The input must be a JSON object: a record's fields, or a run's `ids` and input.")
	}
	plan := in.Plans.Record
	if j.Key != job.FailedRecordKey {
		plan, err = runPlan(in, fields)
		if err != nil {
			return err
		}
	} else if before, _ := j.Input.Value().(*value.Object); c.Edited {
		if err := interp.CheckCorrection(in, before, fields); err != nil {
			return Refuse(Unfit, "The corrected record is refused: %v.", err)
		}
	}
	c.Plan = plan.Stored
	c.Next = interp.FirstLabel(plan)
	c.Input = value.Store(input)
	return (&item{spec: &job.Spec{Plan: c.Plan, Limit: run.Spec.Limit}, job: &job.Job{Event: j.Event, Input: c.Input}}).fits()
}
