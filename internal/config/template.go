package config

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

// Template is a value that may hold expressions.
type Template = expression.Template

// mustCompile compiles a template that the hub itself has written.
func mustCompile(source any) *Template {
	t, err := expression.Compile(source)
	if err != nil {
		panic(err)
	}
	return t
}

// template compiles a value. One with a fault gives a null template, so that its key counts as written.
func (d *decoder) template(node *yaml.Node) *Template {
	t, err := expression.Compile(d.value(node))
	if err != nil {
		d.unread[node] = true
		d.locate(node)
		return mustCompile(nil)
	}
	return t
}

// keyedTemplate is template for the value of a key. Only `commit` has no use for one.
func (d *decoder) keyedTemplate(node *yaml.Node, key string) *Template {
	if node.Tag == "!!null" && node.Value == "" && key != "commit" {
		d.fail(node, "%s has no value. Give it one, or leave it out.", key)
	}
	return d.template(node)
}

// locate reports each expression under node that doesn't compile, at its own line.
func (d *decoder) locate(node *yaml.Node) {
	node = resolved(node)
	_, err := expression.Compile(node.Value)
	if errors.Is(err, expression.ErrUnclosed) && node.Style == 0 {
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

// condition checks a template that must give true or false.
func (c *Checker) condition(at Source, t *Template) {
	if t == nil {
		return
	}
	text, isText := t.Source().(string)
	_, isBool := t.Source().(bool)
	text = strings.TrimSpace(text)
	if !isBool && (!isText || !strings.HasPrefix(text, "${") || !strings.HasSuffix(text, "}")) {
		c.Fail(at, "a condition must be one whole expression, such as ${ input.amount > 100 }.")
	}
}

// Keyed checks a template that must give an object.
func (c *Checker) Keyed(at Source, t *Template) {
	if _, ok := t.Source().(*value.Object); !ok && t.Source() != nil && t.Constant() {
		c.Fail(at, "this must be a set of `name: value` lines.")
	}
}
