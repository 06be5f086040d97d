package config

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Field is one key that a struct takes in YAML.
type Field struct {
	reflect.StructField
	Key string
}

var fieldCache sync.Map // reflect.Type to []Field

// Fields lists the keys of one of the config's structs, those of embedded structs included.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]Field)
	}
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key != "" && key != "-" && f.Tag.Get("doc") != "-" {
			fields = append(fields, Field{f, key})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// Choices lists the values that a text field may have, from its `enum` tag.
func (f Field) Choices() []string { return f.words("enum") }

// IsKind reports whether the key is one of several that say what kind of thing a struct is, such
// as a step's `call`. Exactly one of them is written.
func (f Field) IsKind() bool { return f.Tag.Get("kind") == "true" }

// Kinds lists the kinds that the key goes with, from its `for` tag; none means all.
func (f Field) Kinds() []string { return f.words("for") }

// Shorthand returns the key whose value may stand for a whole struct of this type, if there is one.
func Shorthand(t reflect.Type) string {
	if short, ok := reflect.New(t).Interface().(shorthand); ok {
		return short.shorthandKey()
	}
	return ""
}

// IsScalar reports whether the type is written as a single value.
func IsScalar(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) ||
		!slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Struct}, t.Kind())
}

// Connectors lists the kinds of connector that a call's key is for, from its `to` tag; none means all.
func (f Field) Connectors() []string { return f.words("to") }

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
