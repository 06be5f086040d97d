package cases

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// comparison collects the ways in which an outcome isn't what was expected.
type comparison struct{ problems config.Problems }

func (c *comparison) fail(at config.Source, format string, args ...any) {
	c.problems = append(c.problems, at.Problem(format, args...))
}

func compare(want *config.Expectation, got outcome, w *world) config.Problems {
	c := &comparison{}
	failure := cmp.Or(got.Error, &job.Failure{})
	if status := cmp.Or(job.Status(want.Status), job.Done); got.Status != status {
		// All else would follow from this.
		c.fail(want.At("status"), "the status is %s, not %s%s.", got.Status, status, why(got))
		return c.problems
	}
	if !strings.Contains(failure.Message, want.Error) {
		c.fail(want.At("error"), "the error is %q, which doesn't hold %q.", failure.Message, want.Error)
	}
	c.data(want.Source, "", want, value.NewObject("output", got.Output.Value(), "key", got.key))
	// A reply without a status only ends the sender's wait.
	if reply := got.Reply; want.Reply != nil && (reply == nil || reply.Status == 0) {
		c.fail(want.At("reply"), "the job made no reply.")
	} else if want.Reply != nil {
		c.data(want.Reply.Source, "reply.", want.Reply,
			value.NewObject("status", reply.Status, "headers", interp.TextObject(reply.Headers), "body", reply.Body.Value()))
	}
	if want.Has("calls") {
		c.calls(want, w.calls)
	}
	for _, text := range want.Logs {
		if !slices.ContainsFunc(w.logs, func(line string) bool { return strings.Contains(line, text) }) {
			c.fail(want.At("logs"), "no line of the log holds %q. It has %s.", text, clip(fmt.Sprintf("%q", w.logs)))
		}
	}
	return c.problems
}

func why(got outcome) string {
	switch {
	case got.Error != nil && got.Error.Step != "":
		return fmt.Sprintf(", at the step %q: %s", got.Error.Step, got.Error.Message)
	case got.Error != nil:
		return ": " + strings.TrimSuffix(got.Error.Message, ".")
	case got.Status == job.Waiting:
		return fmt.Sprintf(": no mock ends the step %q", got.Lead().Next)
	case got.Status == ignored:
		return ": the agent's `if` is false"
	}
	return ""
}

func (c *comparison) calls(want *config.Expectation, got []*value.Object) {
	for i, call := range want.Calls[:min(len(want.Calls), len(got))] {
		c.data(call.Source, fmt.Sprintf("calls[%d].", i), call, got[i])
	}
	if count := len(got); count > len(want.Calls) {
		c.fail(want.At("calls"), "the number of calls is %d, not %d. The first extra is %s.", count, len(want.Calls), show(got[len(want.Calls)]))
	} else if count < len(want.Calls) {
		c.fail(want.Calls[count].Source, "this call wasn't made: the number of calls is %d, not %d.", count, len(want.Calls))
	}
}

// data compares each key of want that is data, and was written, with the field of got that has its name.
func (c *comparison) data(at config.Source, prefix string, want any, got *value.Object) {
	fields := reflect.ValueOf(want).Elem()
	for _, f := range config.Fields(fields.Type()) {
		written, _ := fields.FieldByIndex(f.Index).Interface().(*config.Data)
		if written == nil {
			continue
		}
		expected, actual := written.Value(), got.Get(f.Key)
		switch f.Key {
		case "headers":
			expected, actual = namedHeaders(expected, actual)
		case "sql", "key", "correlate", "workflow_id": // text, whatever YAML makes of it and however it is wrapped
			expected, actual = oneLine(expected), oneLine(actual)
		}
		if !value.Equal(expected, actual) {
			c.fail(at.At(f.Key), "%s.", difference(prefix+f.Key, expected, actual))
		}
	}
}

func oneLine(v any) string { return strings.Join(strings.Fields(value.Text(v)), " ") }

// namedHeaders narrows a comparison to the headers that are expected, as text and whatever the case of their names.
func namedHeaders(want, got any) (_, _ any) {
	named, ok := want.(*value.Object)
	if !ok {
		return want, got
	}
	sent, _ := got.(*value.Object)
	expected, actual := value.NewObject(), value.NewObject()
	for name, v := range named.All() {
		if v != nil {
			v = value.Text(v)
		}
		expected.Set(name, v)
		actual.Set(name, sent.Get(strings.ToLower(name)))
	}
	return expected, actual
}

// difference names the first place at which two values that aren't equal differ.
func difference(path string, want, got any) string {
	switch want := want.(type) {
	case *value.Object:
		if got, ok := got.(*value.Object); ok {
			return objectDifference(path, want, got)
		}
	case []any:
		got, _ := got.([]any)
		for i := range want {
			if len(got) == len(want) && !value.Equal(want[i], got[i]) {
				return difference(fmt.Sprintf("%s[%d]", path, i), want[i], got[i])
			}
		}
	}
	return fmt.Sprintf("%s is %s, not %s", path, show(got), show(want))
}

func objectDifference(path string, want, got *value.Object) string {
	for _, key := range slices.Concat(want.Keys(), got.Keys()) {
		expected, isExpected := want.Lookup(key)
		actual, exists := got.Lookup(key)
		switch {
		case !exists:
			return fmt.Sprintf("%s has no field %q; it is %s", path, key, show(got))
		case !isExpected:
			return fmt.Sprintf("%s also has %q, which is %s", path, key, show(actual))
		case !value.Equal(expected, actual):
			return difference(path+"."+key, expected, actual)
		}
	}
	return path + " differs"
}

func show(v any) string { return clip(string(value.JSON(v))) }

func clip(text string) string {
	const most = 500
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
