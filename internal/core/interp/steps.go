package interp

import (
	"context"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// kind is how one kind of step runs. run ends by finishing the step, entering it, or waiting.
type kind struct {
	run func(m *Machine, ctx context.Context, step *config.Step) error
	// effect marks a step that reaches outside, and so needs what came before it to be stored.
	effect bool
}

var kinds = map[string]kind{
	"set":       {run: (*Machine).set},
	"log":       {run: (*Machine).log},
	"reply":     {run: (*Machine).reply},
	"service":   {run: (*Machine).service},
	"for_each":  {run: (*Machine).forEach},
	"sleep":     {run: (*Machine).sleep},
	"wait":      {run: (*Machine).wait},
	"activity":  {run: (*Machine).activity},
	"call":      {run: (*Machine).call, effect: true},
	"send":      {run: (*Machine).send, effect: true},
	"commit":    {run: (*Machine).commit, effect: true},
	"emit":      {run: (*Machine).emit, effect: true},
	"workflow":  {run: (*Machine).workflow, effect: true},
	"signal":    {run: (*Machine).signal, effect: true},
	"script":    {run: (*Machine).script},
	"integrate": {run: (*Machine).integrate, effect: true},
	"suppress":  {run: (*Machine).suppress, effect: true},
	"correlate": {run: (*Machine).correlate, effect: true},
}

// isEffect reports whether a step reaches outside. Queuing a call doesn't; committing it does.
func isEffect(step *config.Step) bool {
	return kinds[step.Kind].effect && step.Mode != config.QueueMode
}

func (m *Machine) set(_ context.Context, step *config.Step) error {
	values, err := step.Set.Eval(m.scope)
	if err != nil {
		return job.Fail(job.Erred, err)
	}
	return m.done(values)
}

func (m *Machine) log(_ context.Context, step *config.Step) error {
	line, err := step.Log.Eval(m.scope)
	if err != nil {
		return err
	}
	m.effects.Log(m.job, value.Text(line))
	return m.finish(job.StepDone, line, value.Text(line))
}

func (m *Machine) reply(_ context.Context, step *config.Step) error {
	reply, err := makeReply(step.Reply, m.scope, &m.job.Event)
	if err != nil {
		return err
	}
	return m.answer(reply, nil)
}

// answer ends the current step with a reply for the sender. Only a job's first reply counts.
func (m *Machine) answer(reply *job.Reply, result any) error {
	if m.state.Reply == nil {
		if err := m.budget.spend(reply.Body); err != nil {
			return err
		}
		m.state.Reply, m.unrecorded = reply, true
	}
	return m.finish(job.StepDone, result, fmt.Sprint(reply.Status))
}

func (m *Machine) emit(ctx context.Context, step *config.Step) error {
	message, err := step.Emit.Text(m.scope)
	if err != nil {
		return err
	}
	body, err := step.Body.Eval(m.scope)
	if err != nil {
		return err
	}
	if step.Body == nil {
		body = m.top().input()
	}
	jobs, err := m.effects.Emit(ctx, Emission{From: m.job, Key: m.key(), Message: message, Body: value.Store(body)})
	if err != nil {
		return job.Fail(job.Refused, err)
	}
	return m.done(value.NewObject("jobs", jobs))
}
