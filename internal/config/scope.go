package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
)

// scope maps each name that expressions may use to its fields, or to nil if any field may exist.
// It also has the fields of each step's result, under a name such as steps.save.
type scope map[string][]string

// eventFields are the fields of `event`.
var eventFields = append([]string{"body", "raw", "headers", "query", "method", "path", "caller", "time"}, job.FormatFields...)

// jobScope is what the expressions of a service with these inputs see, before any step has run.
func jobScope(inputs Inputs) scope {
	return scope{"input": inputs.names(), "event": eventFields, "job": {"id"}}
}

func (s scope) with(name string, fields []string) scope {
	wider := maps.Clone(s)
	wider[name] = fields
	return wider
}

func (s scope) names() []string {
	return slices.DeleteFunc(Names(s), func(name string) bool { return strings.Contains(name, ".") })
}

// uses checks that a template's expressions use only names that exist where it stands.
func (c *Checker) uses(at Source, t *Template, s scope) {
	if t.Uses("event") {
		c.headers(at, t)
	}
	for _, ref := range t.Refs() {
		fields, known := s[ref.Name]
		results := s[ref.Name+"."+ref.Field]
		switch {
		case ref.Name == "env" || ref.Name == "file":
			c.Note(at.mentioning(ref.Name), "`%s` exists only under callers and connectors, which keeps secrets out of jobs.", ref.Name)
		case !known:
			c.Note(at.mentioning(ref.Name), "there is no %q here.%s", ref.Name, suggest.Hint(ref.Name, s.names()))
		case ref.Subfield != "" && results != nil && !slices.Contains(results, ref.Subfield):
			c.Note(at.mentioning(ref.Subfield), "the result of the step %q has no field %q.%s", ref.Field, ref.Subfield, suggest.Hint(ref.Subfield, results))
		case fields == nil || ref.Field == "" || slices.Contains(fields, ref.Field):
		case ref.Name == "steps":
			c.Note(at.mentioning(ref.Field), "no earlier step has the id %q.%s", ref.Field, stepHint(ref.Field, fields))
		default:
			c.Note(at.mentioning(ref.Field), "%s has no field %q.%s", ref.Name, ref.Field, suggest.Hint(ref.Field, fields))
		}
	}
}

func stepHint(wrong string, ids []string) string {
	for _, id := range ids {
		if strings.HasPrefix(id, wrong+"-") {
			return ` Write steps["` + id + `"], as a - would subtract.`
		}
	}
	return suggest.Hint(wrong, ids)
}

// headerRead matches where an expression reads one of the event's headers.
var headerRead = regexp.MustCompile(`event\.headers(?:\??\.(\w+)|\[\\?["']([\w-]+))`)

// headers refuses reading a header that is never there, which would silently give null.
func (c *Checker) headers(at Source, t *Template) {
	for _, match := range headerRead.FindAllStringSubmatch(value.Text(t.Source()), -1) {
		if name := match[1] + match[2]; IsCredential(name) {
			c.Note(at.mentioning(name), "the header %q holds a credential, so events are stored without it. `callers` checks tokens and signatures.", name)
		} else if name != strings.ToLower(name) {
			c.Note(at.mentioning(name), "the names in event.headers are in lower case. Did you mean %q?", strings.ToLower(name))
		}
	}
}
