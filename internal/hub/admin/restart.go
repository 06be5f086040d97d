package admin

import (
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// restart fills in a control with today's plan, and an input that fits it.
func (ad *Admin) restart(run *job.Run, j *job.Job, c *job.Control, given value.Doc) (err error) {
	switch {
	case run.Spec.Connector != "":
		return ad.restartCall(run, j, c, given)
	case run.Spec.Integration != "":
		return ad.restartIntegration(run, j, c, given)
	}
	a := ad.config.Get().Agents[run.Spec.Agent]
	if a == nil {
		return refusal.New(refusal.Conflict, "The config has no agent %q any more, so the job can be requeued but not restarted.", run.Spec.Agent)
	}
	var input any
	if given == nil {
		input, err = interp.Refit(a, j)
	} else if input, err = value.ParseJSON(given); err == nil {
		input, err = a.Plan.Inputs.Fit(input, false)
	}
	if err != nil {
		return refusal.New(refusal.Unfit, "The input doesn't fit the agent %q: %v.", a.Name, err)
	}
	c.Plan, c.Next, c.Input = a.Plan.Stored, interp.FirstLabel(a.Plan), value.Store(input)
	c.Edited = given != nil
	if c.Edited {
		if c.Raw, err = interp.EditedBytes(a.Plan, j, c.Input); err != nil {
			return refusal.New(refusal.Unfit, "The job can't take another input: %v.", err)
		}
	}
	return intake.Fits(&job.Spec{Plan: c.Plan, Limit: run.Spec.Limit}, &job.Job{Event: j.Event, Input: c.Input})
}

// restartIntegration is restart for a run that no agent started, or for a failed record.
func (ad *Admin) restartIntegration(run *job.Run, j *job.Job, c *job.Control, given value.Doc) (err error) {
	in := ad.config.Get().Integrations[run.Spec.Integration]
	if in == nil {
		return refusal.New(refusal.Conflict, "The config has no integration %q any more, so the job can be requeued but not restarted.", run.Spec.Integration)
	}
	input := j.Input.Value()
	c.Edited = given != nil
	if c.Edited {
		input, _ = value.ParseJSON(given)
	}
	fields, isObject := input.(*value.Object)
	if !isObject {
		return refusal.New(refusal.Unfit, "The input must be a JSON object: a record's fields, or a run's `ids` and input.")
	}
	plan := in.Plans.Record
	if j.Key != job.FailedRecordKey {
		plan, err = intake.RunPlan(in, fields)
		if err != nil {
			return err
		}
	} else if before, _ := j.Input.Value().(*value.Object); c.Edited {
		if err := interp.CheckCorrection(in, before, fields); err != nil {
			return refusal.New(refusal.Unfit, "The corrected record is refused: %v.", err)
		}
	}
	c.Plan = plan.Stored
	c.Next = interp.FirstLabel(plan)
	c.Input = value.Store(input)
	return intake.Fits(&job.Spec{Plan: c.Plan, Limit: run.Spec.Limit}, &job.Job{Event: j.Event, Input: c.Input})
}

// restartCall sends a queued call anew, and with today's outbox settings.
func (ad *Admin) restartCall(run *job.Run, j *job.Job, c *job.Control, given value.Doc) (err error) {
	cfg := ad.config.Get()
	connector := cfg.Connectors[run.Spec.Connector]
	if connector == nil {
		return refusal.New(refusal.Conflict, "The config has no connector %q any more.", run.Spec.Connector)
	}
	plan := cfg.SendPlan(connector.Name, connector.Outbox.Drop())
	c.Plan, c.Next, c.Input, c.Edited = plan.Stored, interp.FirstLabel(plan), j.Input, given != nil
	if given != nil {
		if c.Input, err = withNewBody(j.Input, given); err != nil {
			return err
		}
	}
	return intake.Fits(&job.Spec{Plan: c.Plan, Limit: run.Spec.Limit}, &job.Job{Input: c.Input})
}

// withNewBody takes a person's edit of a call. Only the body may change: the rest would let whoever
// operates the hub use a connector's credentials for any path, statement or argument.
func withNewBody(stored value.Doc, given value.Doc) (value.Doc, error) {
	parsed, _ := value.ParseJSON(given) // what isn't an object has no body
	edit, _ := parsed.(*value.Object)
	if _, hasBody := edit.Lookup("body"); !hasBody {
		return nil, refusal.New(refusal.Unfit, `A queued call's new input must be an object with its new body, as in {"body": ...}.`)
	}
	call := stored.Value().(*value.Object)
	for name, v := range edit.All() {
		if name != "body" && !value.Equal(v, call.Get(name)) {
			return nil, refusal.New(refusal.Unfit, "Only the body of a queued call can be changed, not its %q.", name)
		}
	}
	call.Set("body", edit.Get("body"))
	return value.Store(call), nil
}
