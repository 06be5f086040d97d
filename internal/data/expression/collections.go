package expression

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/undercover/undercover/internal/data/value"
)

// fields shows an object as the Go map that expr-lang can index.
func fields(v any) any {
	if o, ok := v.(*value.Object); ok {
		return o.Map()
	}
	return v
}

// index is from[key]. An object's fields are named by text, so a number or a boolean stands for its own.
func index(args ...any) (any, error) {
	from, key := args[0], args[1]
	o, isObject := from.(*value.Object)
	if !isObject {
		return runtime.Fetch(from, key), nil
	}
	name, err := value.From(key)
	return o.Get(value.Text(name)), err
}

// object makes an object from names and values in turn.
func object(pairs ...any) (any, error) {
	o := value.NewObject()
	for i := 0; i < len(pairs); i += 2 {
		field, err := value.From(pairs[i+1])
		if err != nil {
			return nil, err
		}
		key, err := value.From(pairs[i])
		if err != nil {
			return nil, err
		}
		o.Set(value.Text(key), field)
	}
	return o, nil
}

func asList(v any) ([]any, bool) {
	if list, ok := v.([]any); ok || reflect.ValueOf(v).Kind() != reflect.Slice {
		return list, ok
	}
	converted, _ := value.From(v)
	list, ok := converted.([]any)
	return list, ok
}

func equal(a, b any) bool {
	if _, ok := a.(time.Time); ok {
		return runtime.Equal(a, b)
	}
	x, errX := value.From(a)
	y, errY := value.From(b)
	return errX == nil && errY == nil && value.Equal(x, y)
}

func contains(collection, item any) bool {
	if list, ok := asList(collection); ok {
		return slices.ContainsFunc(list, func(other any) bool { return equal(item, other) })
	}
	return runtime.In(item, fields(collection))
}

func eachField(f func(key string, v any) any) function {
	return ofValue(func(v any) (any, error) {
		o, ok := v.(*value.Object)
		if !ok {
			return nil, fmt.Errorf("the function takes an object, not %s", value.Kind(v))
		}
		list := make([]any, 0, o.Len())
		for key, field := range o.All() {
			list = append(list, f(key, field))
		}
		return list, nil
	})
}

var fromPairs = ofList(func(list []any) (any, error) {
	var flat []any
	for _, item := range list {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return nil, errors.New("fromPairs takes a list of [name, value] pairs")
		}
		flat = append(flat, pair...)
	}
	return object(flat...)
})

// merge joins objects; later fields replace earlier ones.
func merge(args ...any) (any, error) {
	merged := value.NewObject()
	for _, arg := range args {
		v, err := value.From(arg)
		o, ok := v.(*value.Object)
		if err != nil || !ok && v != nil {
			return nil, fmt.Errorf("merge takes objects, not %s", value.Kind(arg))
		}
		for key, field := range o.All() {
			merged.Set(key, field)
		}
	}
	return merged, nil
}

func join(args ...any) (any, error) {
	separator := ""
	if len(args) == 2 {
		separator, args = fmt.Sprint(args[1]), args[:1]
	}
	return ofList(func(list []any) (any, error) {
		texts := make([]string, len(list))
		for i, item := range list {
			texts[i] = value.Text(item)
		}
		return strings.Join(texts, separator), nil
	})(args...)
}

// sameness is alike for equal numbers, however they are written, and otherwise for values with the same JSON.
func sameness(v any) string {
	if d, ok := value.Decimal(v); ok {
		return d.String()
	}
	return string(value.JSON(v))
}

func uniq(list []any) (any, error) {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool {
		same := sameness(item)
		repeated := seen[same]
		seen[same] = true
		return repeated
	}), nil
}

func typeName(v any) any {
	if n, ok := v.(value.Number); ok && !strings.ContainsAny(string(n), ".eE") {
		return "int"
	}
	return builtin.Builtins[builtin.Index["type"]].Fast(fields(approximately(v)))
}

func toBase64(v any) (any, error) {
	if _, binary := v.(value.Bytes); !binary {
		v = value.Bytes(value.Text(v))
	}
	return value.Text(v), nil
}

func fromBase64(v any) (any, error) {
	data, err := base64.StdEncoding.DecodeString(value.Text(v))
	return value.FromBytes(data), err
}
