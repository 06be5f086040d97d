package expression

import "regexp"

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
	if _, isText := t.Source().(string); isText && len(t.parts) == 1 && len(t.refs) == 1 && onlyField.MatchString(t.parts[0].program.code) {
		return t.refs[0], true
	}
	return Ref{}, false
}
