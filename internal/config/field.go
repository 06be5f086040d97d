package config

import (
	"encoding"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Field is one key that a struct takes in YAML.
type Field struct {
	reflect.StructField
	Key string
	// of lists the kinds whose structs have the key, if it isn't in this package's. inCall is set if those are of calls.
	of     []string
	inCall bool
}

var fieldCache sync.Map // reflect.Type to []Field

// Fields lists the keys of one of the config's structs, with those that kinds add to it.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]Field)
	}
	fields := slices.Concat(ownFields(t), kindFields(t))
	fieldCache.Store(t, fields)
	return fields
}

// ownFields lists the keys that a struct has fields for, those of embedded structs included.
func ownFields(t reflect.Type) (fields []Field) {
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key != "" && key != "-" && f.Tag.Get("doc") != "-" {
			fields = append(fields, Field{StructField: f, Key: key})
		}
	}
	return fields
}

// templates yields those of some structs, any of which may be nil, with their keys.
func templates(things ...any) iter.Seq2[string, *Template] {
	return func(yield func(string, *Template) bool) {
		for _, thing := range slices.DeleteFunc(things, func(thing any) bool { return thing == nil }) {
			v := reflect.ValueOf(thing).Elem()
			for _, f := range Fields(v.Type()) {
				if f.of != nil {
					continue
				}
				field := v.FieldByIndex(f.Index).Interface()
				list, _ := field.([]*Template)
				if t, _ := field.(*Template); t != nil {
					list = append(list, t)
				}
				if slices.ContainsFunc(list, func(t *Template) bool { return !yield(f.Key, t) }) {
					return
				}
			}
		}
	}
}

// Choices lists the values that a text field may have, from its `enum` tag.
func (f Field) Choices() []string { return f.words("enum") }

// IsKind reports whether the key is one of several that say what kind of thing a struct is, such
// as a step's `call`. Exactly one of them is written.
func (f Field) IsKind() bool { return f.Tag.Get("kind") == "true" }

// Kinds lists the kinds that the key goes with; none means all.
func (f Field) Kinds() []string {
	switch {
	case f.inCall:
		return []string{"call"}
	case f.of != nil && !f.IsKind():
		return f.of
	}
	return f.words("for")
}

// Shorthand returns the key whose value may stand for a whole struct of this type, if there is one.
func Shorthand(t reflect.Type) string {
	if short, ok := reflect.New(t).Interface().(shorthand); ok {
		return short.ShorthandKey()
	}
	return ""
}

// IsScalar reports whether the type is written as a single value.
func IsScalar(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) ||
		!slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Struct}, t.Kind())
}

// Connectors lists the kinds of connector that a call's key is for; none means all. With the tag to:"*", each kind says.
func (f Field) Connectors() []string {
	switch {
	case f.inCall:
		return f.of
	case f.Tag.Get("to") == "*":
		return slices.DeleteFunc(Names(connectorKinds), func(name string) bool { return !slices.Contains(connectorKinds[name].Takes, f.Key) })
	}
	return f.words("to")
}

func (f Field) words(tag string) []string {
	if f.Tag.Get(tag) == "" {
		return nil
	}
	return strings.Split(f.Tag.Get(tag), ",")
}

func keysOf(fields []Field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return keys
}
