package expression

import (
	"regexp"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

// Literals returns the text around a text template's expressions: one more than there are of those.
func (t *Template) Literals() []string {
	literals := []string{""}
	if t == nil {
		return literals
	}
	for _, p := range t.parts {
		literals[len(literals)-1] += p.literal
		if p.program != nil {
			literals = append(literals, "")
		}
	}
	return literals
}

var onlyField = regexp.MustCompile(`^\w+(\.[\pL\w]+|\["[^"]*"\]|\['[^']*'\])$`)

// Field returns the one field that the template is, as in ${ record.id }, if that is all it is.
func (t *Template) Field() (Ref, bool) {
	_, isText := t.Source().(string)
	if isText && len(t.parts) == 1 && len(t.refs) == 1 && onlyField.MatchString(t.parts[0].program.code) {
		return t.refs[0], true
	}
	return Ref{}, false
}

// Source returns the value that the template was compiled from.
func (t *Template) Source() any {
	if t == nil {
		return nil
	}
	return t.source
}

// Refs lists the names that the template's expressions use.
func (t *Template) Refs() []Ref {
	if t == nil {
		return nil
	}
	return t.refs
}

// Uses reports whether any expression uses the name.
func (t *Template) Uses(name string) bool {
	return slices.ContainsFunc(t.Refs(), func(r Ref) bool { return r.Name == name })
}

// Constant reports whether the template holds no expression.
func (t *Template) Constant() bool {
	return !strings.Contains(strings.ReplaceAll(value.Text(t.Source()), "$${", ""), "${")
}

// Is reports whether the template is one expression that is just a name.
func (t *Template) Is(name string) bool {
	return t != nil && len(t.parts) == 1 && t.parts[0].program != nil && t.parts[0].program.code == name
}

// ReadsClock reports whether the template may give another value later, in the same scope.
func (t *Template) ReadsClock() bool { return t != nil && t.clock }
