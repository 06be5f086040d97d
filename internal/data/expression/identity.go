package expression

import (
	"slices"

	"github.com/undercover/undercover/internal/data/value"
)

// Identity evaluates a template that tells one thing from another, such as a key. It gives "" if
// any value in it is null or empty, since "order-" or ["eu",null] would make strangers alike.
func (t *Template) Identity(scope Scope) (string, error) {
	text, values, err := t.withValues(scope)
	if slices.ContainsFunc(values, isEmpty) {
		return "", err
	}
	return text, err
}

// Group is Identity for where making strangers alike does no harm: it gives "" only if every value is empty.
func (t *Template) Group(scope Scope) (string, error) {
	text, values, err := t.withValues(scope)
	if !slices.ContainsFunc(values, func(v any) bool { return !isEmpty(v) }) {
		return "", err
	}
	return text, err
}

// withValues evaluates to text, and also gives the values that went into it.
func (t *Template) withValues(scope Scope) (text string, values []any, err error) {
	v, err := t.Eval(scope)
	values, _ = v.([]any)
	if _, isText := v.(string); isText && err == nil {
		var pieces []Piece
		pieces, err = t.Pieces(scope)
		for _, piece := range pieces {
			if piece.IsValue {
				values = append(values, piece.Value)
			}
		}
	}
	if len(values) == 0 {
		values = []any{v}
	}
	return value.Text(v), values, err
}

func isEmpty(v any) bool {
	list, isList := v.([]any)
	object, isObject := v.(*value.Object)
	return v == nil || v == "" || isList && len(list) == 0 || isObject && object.Len() == 0
}
