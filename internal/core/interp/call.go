package interp

import (
	"cmp"
	"context"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

func (m *Machine) call(ctx context.Context, step *config.Step) error {
	call, err := m.request(step)
	if err != nil {
		return err
	}
	if step.Mode == config.QueueMode {
		return m.queue(step, call)
	}
	call.Caught, call.Unread = m.catcher() > 0, !m.keeps(step)
	result, err := m.effects.Call(ctx, call)
	if err != nil {
		return err
	}
	return m.finish(job.StepDone, result, statusOf(result))
}

func statusOf(result any) string {
	response, _ := result.(*value.Object)
	return value.Text(response.Get("status"))
}

func (m *Machine) request(step *config.Step) (job.Call, error) {
	call := job.Call{Connector: step.Call, Key: m.key(), Accept: step.Accept, Timeout: step.Timeout}
	err := step.Keys.Fill(&call, step, m.scope, &m.job.Event)
	if err == nil {
		call.Format = cmp.Or(step.Format, config.FormatOf(call.Headers["content-type"]))
		call.Body, call.BodyType, err = m.callBody(call.Format, step.Body)
	}
	return call, err
}

// callBody forwards an input that is passed on whole without reading it and writing it again.
func (m *Machine) callBody(format job.Format, body *config.Template) (value.Doc, string, error) {
	if stored := m.storedInput(); stored != nil && body.Is("input") {
		return stored, "", nil
	}
	return makeBodyIn(format, body, m.scope, &m.job.Event)
}
