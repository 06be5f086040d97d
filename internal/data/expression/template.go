// Package expression compiles and evaluates the ${ ... } expressions of a config.
//
// The language is expr-lang, rewritten at compile time (see patch.go) to work on package value's
// ordered objects and exact numbers.
package expression

import (
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/data/value"
)

// Scope gives the value of a name that an expression uses, such as "input".
type Scope func(name string) any

// Template is a value in which any string may hold expressions. A nil Template evaluates to null.
type Template struct {
	source any
	root   node
	parts  parts // of a source that is text
	refs   []Ref
	clock  bool
}

// Ref is one use of a name: steps.save.body has the Name "steps", the Field "save" and the Subfield "body".
type Ref struct {
	Name, Field, Subfield string
}

type node func(Scope) (any, error)

// Compile compiles every expression in a value.
func Compile(source any) (*Template, error) {
	t := &Template{source: source, parts: parts{{literal: value.Text(source)}}}
	var err error
	t.root, err = t.compile(source)
	return t, err
}

func (t *Template) compile(source any) (node, error) {
	switch source := source.(type) {
	case string:
		parts, err := split(source)
		if _, whole := t.source.(string); whole {
			t.parts = parts
		}
		for _, p := range parts {
			if p.program != nil {
				t.refs, t.clock = append(t.refs, p.program.refs...), t.clock || p.program.readsClock
			}
		}
		return parts.eval, err
	case []any:
		items, err := t.compileAll(source)
		return func(scope Scope) (any, error) { return evalAll(items, scope) }, err
	case *value.Object:
		return t.compileObject(source)
	}
	return func(Scope) (any, error) { return source, nil }, nil
}

func (t *Template) compileObject(source *value.Object) (node, error) {
	var flat []any
	for key, field := range source.All() {
		flat = append(flat, key, field)
	}
	pairs, err := t.compileAll(flat)
	return func(scope Scope) (any, error) {
		values, err := evalAll(pairs, scope)
		if err != nil {
			return nil, err
		}
		return object(values...)
	}, err
}

func (t *Template) compileAll(sources []any) ([]node, error) {
	nodes := make([]node, len(sources))
	errs := make([]error, len(sources))
	for i, source := range sources {
		nodes[i], errs[i] = t.compile(source)
	}
	return nodes, errors.Join(errs...)
}

func evalAll(nodes []node, scope Scope) ([]any, error) {
	values := make([]any, len(nodes))
	for i, n := range nodes {
		v, err := n(scope)
		if err != nil {
			return nil, err
		}
		values[i] = v
	}
	return values, nil
}

// Eval evaluates the template. A string that is one expression keeps that expression's type.
func (t *Template) Eval(scope Scope) (any, error) {
	if t == nil {
		return nil, nil
	}
	return t.root(scope)
}

// Text evaluates the template to text; null gives "".
func (t *Template) Text(scope Scope) (string, error) {
	v, err := t.Eval(scope)
	return value.Text(v), err
}

// Object evaluates a template that must give an object, or null.
func (t *Template) Object(scope Scope) (*value.Object, error) {
	v, err := t.Eval(scope)
	object, ok := v.(*value.Object)
	if err == nil && v != nil && !ok {
		err = t.mismatch(v, "an object")
	}
	return object, err
}

// List evaluates a template that must give a list.
func (t *Template) List(scope Scope) ([]any, error) {
	v, err := t.Eval(scope)
	list, ok := v.([]any)
	if err == nil && !ok {
		err = t.mismatch(v, "a list")
	}
	return list, err
}

// Holds evaluates a condition. An absent one holds, and one that gives null doesn't.
func (t *Template) Holds(scope Scope) (bool, error) {
	if t == nil {
		return true, nil
	}
	v, err := t.Eval(scope)
	holds, ok := v.(bool)
	if err == nil && v != nil && !ok {
		err = t.mismatch(v, "true or false")
	}
	return holds, err
}

func (t *Template) mismatch(got any, want string) error {
	return fmt.Errorf("%s gives %s, not %s", value.Text(t.Source()), value.Kind(got), want)
}

// Pieces evaluates a text template without joining it, so that the caller can escape or bind the
// values and leave the config's own text alone.
func (t *Template) Pieces(scope Scope) ([]Piece, error) {
	if t == nil {
		return nil, nil
	}
	return t.parts.pieces(scope)
}

// MarshalJSON writes the template's source. A plain null would be read back as no template, and
// leave a key to its default.
func (t *Template) MarshalJSON() ([]byte, error) {
	if t.source == nil {
		return value.JSON("${ null }"), nil
	}
	return value.JSON(t.source), nil
}

// UnmarshalJSON compiles a template from its source.
func (t *Template) UnmarshalJSON(data []byte) error {
	compiled, err := Compile(value.Doc(data).Value())
	*t = *compiled
	return err
}
