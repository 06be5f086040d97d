package interp

import (
	"context"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/script"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

func (m *Machine) script(ctx context.Context, step *config.Step) error {
	program, err := script.Compile(step.Script, step.ScriptSource)
	if err != nil {
		return err
	}
	result, err := program.Run(ctx, script.Call{
		Owner: m.Owner, Scope: m.scope, InLoop: m.top().loop != nil, Property: m.requestProperty, Limit: step.Timeout.Std(),
	})
	for _, line := range result.Lines {
		m.effects.Log(m.job, line)
	}
	if err != nil {
		return job.Fail(job.Erred, err)
	}
	if response, ok := result.Value.(*value.Object); ok && program.Answers() {
		reply, err := makeReply(scriptReply, func(string) any { return response }, &m.job.Event)
		if err != nil {
			return err
		}
		return m.answer(reply, response)
	}
	// The sender is waiting for this script alone, and would otherwise wait for the job's end.
	if program.Answers() && m.state.Reply == nil && !m.inLoop() && len(m.plan.Repliers()) == 1 {
		m.state.Reply, m.unrecorded = &job.Reply{}, true
	}
	return m.done(result.Value)
}

// scriptReply is the reply that apia_http's response stands for.
var scriptReply = func() *config.Reply {
	part := func(name string) *config.Template {
		t, _ := expression.Compile("${ response." + name + " }")
		return t
	}
	return &config.Reply{Status: part("status"), Headers: part("headers"), Body: part("body")}
}()

// requestProperty is what xMatters' httpRequestProperties.getProperty gives.
func (m *Machine) requestProperty(name string) any {
	switch e := &m.job.Event; {
	case name == "REQUEST_BODY" && len(e.Raw.Data()) > 0:
		return wire.ReadText(e.ContentType(), e.Raw.Data())
	case name == "http.method":
		return e.Method
	case name == "http.request" && e.Query != "":
		return e.Path + "?" + e.Query
	case name == "http.request":
		return e.Path
	}
	if text, ok := m.job.Event.Headers[strings.ToLower(name)]; ok {
		return text
	}
	return nil
}
