package config

import (
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

var (
	// failureFields are those of a step that failed under on_error: continue.
	failureFields = []string{"error", "cause", "status", "body"}
	// fixedResults has the fields of the kinds of step whose results have the same ones always.
	fixedResults = map[string][]string{
		"emit": {"jobs"}, "wait": {"body"}, "commit": {"calls"}, "signal": {"workflow_id"}, "workflow": {"workflow_id", "run_id"},
		"integrate": {"succeeded", "failed", "duration", "file"}, "for_each": {}, "sleep": {}, "reply": {},
	}
)

// resultFields returns the fields that a step's result can have, or nil if only running it tells.
func (c *Checker) resultFields(step *Step) []string {
	fields := fixedResults[step.Kind]
	switch connector, service := c.Connectors[step.Call], c.Services[step.Service]; {
	case step.Await:
		return nil
	case connector != nil && connector.queues(step):
		fields = []string{"job"}
	case connector != nil:
		fields = connectorKinds[connector.Kind].Results
	case step.Kind == "set":
		fields = writtenKeys(step.Set)
	case service != nil:
		fields = writtenKeys(service.Output)
	}
	if fields == nil {
		return nil
	}
	return slices.Concat(fields, failureFields)
}

// writtenKeys returns the keys of what a template gives, if they are all written out.
func writtenKeys(t *Template) []string {
	if t == nil {
		return []string{}
	}
	fields, isObject := t.Source().(*value.Object)
	if !isObject || strings.Contains(strings.Join(fields.Keys(), ""), "${") {
		return nil
	}
	return fields.Keys()
}
