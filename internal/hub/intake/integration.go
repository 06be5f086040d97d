package intake

import (
	"context"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// IntegrationRequest says how to run an integration. All of it is optional.
type IntegrationRequest struct {
	// IDs is a list that limits the run to the records with those keys.
	IDs value.Doc `json:"ids,omitzero"`
	// Input is an object, which the integration's expressions see as `input`.
	Input value.Doc `json:"input,omitzero"`
	// Key is the key against duplicates, and Caller is who asks.
	Key    string `json:"-"`
	Caller string `json:"-"`
}

// RunIntegration starts a job that runs one integration, and returns once that is stored.
func (in *Intake) RunIntegration(ctx context.Context, name string, request IntegrationRequest) ([]Receipt, error) {
	cfg := in.config.Get()
	integration := cfg.Integrations[name]
	if integration == nil {
		return nil, refusal.New(refusal.NotFound, "There is no integration %q.%s", name, suggest.Hint(name, config.Names(cfg.Integrations)))
	}
	if request.Key == job.FailedRecordKey {
		return nil, refusal.New(refusal.Unfit, "The key %q is kept for failed records.", request.Key)
	}
	input, isObject := request.Input.Value().(*value.Object)
	if !isObject && request.Input.Value() != nil {
		return nil, refusal.New(refusal.Unfit, "`input` must be an object.")
	}
	input = input.Clone()
	if request.IDs != nil {
		input.Set("ids", request.IDs.Value())
	}
	plan, err := RunPlan(integration, input)
	if err != nil {
		return nil, err
	}
	it := &item{
		spec: in.integrationSpec(cfg.Queues[integration.Queue], name, plan), scope: "integration/" + request.Caller, alone: true,
		job: &job.Job{
			Key: request.Key, Event: job.Event{Time: job.Now(), Caller: request.Caller}, Input: value.Store(input),
			State: interp.Start(plan),
		},
	}
	if err := it.fits(); err != nil {
		return nil, err
	}
	return in.submit(ctx, []*item{it}, false)
}

// RunPlan returns the plan for a run with an input, whose `ids` are the run's.
func RunPlan(in *config.Integration, input *value.Object) (*config.Plan, error) {
	ids, limited := input.Lookup("ids")
	if !limited {
		return in.Plans.All, nil
	}
	if in.From.Key == "" {
		return nil, refusal.New(refusal.Unfit, "The integration %q has no `key` under `from`, so it can't be limited to ids.", in.Name)
	}
	if _, err := interp.IDs(ids); err != nil {
		return nil, refusal.New(refusal.Unfit, "%v.", err)
	}
	return in.Plans.ByIDs, nil
}

// integrationSpec gives the integration's name as the agent too, so that its jobs can be listed by it.
func (in *Intake) integrationSpec(queue *config.Queue, name string, plan *config.Plan) *job.Spec {
	spec := in.spec(queue, false, plan)
	spec.Agent, spec.Integration = name, name
	return spec
}

// Park makes a broken job of each of a run's failed records.
func (in *Intake) Park(ctx context.Context, run *interp.Transfer, failed []job.FailedRecord) error {
	plan := run.RecordPlan(run.Name)
	spec := in.integrationSpec(in.config.Get().Queues[config.DefaultQueue], run.Name, plan)
	spec.Ticketed, spec.Sync = false, false // a job that is born broken has no grant to wait for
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
	if _, err := in.submit(ctx, items, false); err != nil {
		return forStep(err)
	}
	return nil
}
