package config

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/expression"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/suggest"
	"github.com/undercover/undercover/internal/value"
)

// Template is a value that may hold expressions.
type Template = expression.Template

// template compiles a value. One with a fault gives a null template, so that its key counts as written.
func (d *decoder) template(node *yaml.Node) *Template {
	t, err := expression.Compile(d.value(node))
	if err != nil {
		d.unread[node] = true
		d.locate(node)
		t, _ = expression.Compile(nil)
	}
	return t
}

// locate reports each expression under node that doesn't compile, at its own line.
func (d *decoder) locate(node *yaml.Node) {
	node = resolved(node)
	if _, err := expression.Compile(node.Value); errors.Is(err, expression.ErrUnclosed) && node.Style == 0 {
		d.fail(node, "%v. %s", err, quoteHint)
	} else if err != nil {
		d.fail(node, "%v.", err)
	}
	for _, child := range node.Content {
		d.locate(child)
	}
}

// cutByComment matches the rest of a text such as: Order #${ input.id } arrived.
var cutByComment = regexp.MustCompile(`^#\S*\$\{|^#\S.*\$\{`)

// headerRead matches where an expression reads one of the event's headers.
var headerRead = regexp.MustCompile(`event\.headers(?:\??\.(\w+)|\[\\?["']([\w-]+))`)

// headers refuses reading a header that is never there, which would silently give null.
func (c *checker) headers(at Source, t *Template) {
	for _, match := range headerRead.FindAllStringSubmatch(value.Text(t.Source()), -1) {
		if name := match[1] + match[2]; IsCredential(name) {
			c.note(at.mentioning(name), "the header %q holds a credential, so events are stored without it. `callers` checks tokens and signatures.", name)
		} else if name != strings.ToLower(name) {
			c.note(at.mentioning(name), "the names in event.headers are in lower case. Did you mean %q?", strings.ToLower(name))
		}
	}
}

// value reads users' data. Numbers keep their digits, and what only looks like one, such as 007, is text.
func (d *decoder) value(node *yaml.Node) any {
	node = resolved(node)
	if node.Style == 0 && cutByComment.MatchString(node.LineComment) {
		d.fail(node, "YAML takes %q for a comment; put the whole value in quotes.", node.LineComment)
	}
	switch {
	case node.Kind == yaml.MappingNode:
		object := value.NewObject()
		for _, entry := range d.distinct(pairs(node)) {
			object.Set(entry.key.Value, d.value(entry.value))
		}
		return object
	case node.Kind == yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = d.value(item)
		}
		return list
	case node.Tag == "!!null":
		return nil
	case node.Tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case node.Tag == "!!int" || node.Tag == "!!float":
		if number, ok := value.ParseNumber(node.Value); ok {
			return number
		}
	}
	return node.Value
}

// scope maps each name that expressions may use to its fields, or to nil if any field may exist.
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

// uses checks that a template's expressions use only names that exist where it stands.
func (c *checker) uses(at Source, t *Template, s scope) {
	if t.Uses("event") {
		c.headers(at, t)
	}
	for _, ref := range t.Refs() {
		fields, known := s[ref.Name]
		switch {
		case ref.Name == "env" || ref.Name == "file":
			c.note(at.mentioning(ref.Name), "`%s` exists only under callers and connectors, which keeps secrets out of jobs.", ref.Name)
		case !known:
			c.note(at.mentioning(ref.Name), "there is no %q here.%s", ref.Name, suggest.Hint(ref.Name, Names(s)))
		case fields == nil || ref.Field == "" || slices.Contains(fields, ref.Field):
		case ref.Name == "steps":
			c.note(at.mentioning(ref.Field), "no earlier step has the id %q.%s", ref.Field, stepHint(ref.Field, fields))
		default:
			c.note(at.mentioning(ref.Field), "%s has no field %q.%s", ref.Name, ref.Field, suggest.Hint(ref.Field, fields))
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

// condition checks a template that must give true or false.
func (c *checker) condition(at Source, t *Template) {
	if t == nil {
		return
	}
	text, isText := t.Source().(string)
	_, isBool := t.Source().(bool)
	text = strings.TrimSpace(text)
	if !isBool && (!isText || !strings.HasPrefix(text, "${") || !strings.HasSuffix(text, "}")) {
		c.fail(at, "a condition must be one whole expression, such as ${ input.amount > 100 }.")
	}
}
