// Package value holds users' data so that it passes through the hub unchanged.
//
// A value is one of nil, bool, string, [Bytes], int, float64, [Number], []any and [*Object].
// A number is an int or a float64 only when that type writes it back with the same digits.
package value

import (
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"
)

// Bytes is data that isn't UTF-8 text.
type Bytes []byte

// FromBytes returns data as a string if it is text, and as Bytes otherwise.
func FromBytes(data []byte) any {
	if utf8.Valid(data) {
		return string(data)
	}
	return Bytes(data)
}

// Object is a map that keeps the order of its fields. A nil Object is empty.
type Object struct {
	keys   []string
	fields map[string]any
}

// NewObject makes an object from names and values in turn.
func NewObject(pairs ...any) *Object {
	o := &Object{keys: make([]string, 0, len(pairs)/2), fields: make(map[string]any, len(pairs)/2)}
	for i := 0; i < len(pairs); i += 2 {
		o.Set(pairs[i].(string), pairs[i+1])
	}
	return o
}

// Set adds a field at the end, or replaces it where it stands.
func (o *Object) Set(key string, v any) {
	size := len(o.fields)
	o.fields[key] = v
	if len(o.fields) > size {
		o.keys = append(o.keys, key)
	}
}

// Lookup returns a field and whether it is there.
func (o *Object) Lookup(key string) (any, bool) {
	v, ok := o.Map()[key]
	return v, ok
}

// Get returns a field, or nil.
func (o *Object) Get(key string) any { return o.Map()[key] }

// Len returns the number of fields.
func (o *Object) Len() int { return len(o.Map()) }

// Keys returns the names in order. The caller must not change them.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return slices.Clip(o.keys)
}

// Map returns the fields without their order. The caller must not change them.
func (o *Object) Map() map[string]any {
	if o == nil {
		return nil
	}
	return o.fields
}

// All yields the fields in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, key := range o.Keys() {
			if !yield(key, o.fields[key]) {
				return
			}
		}
	}
}

// Clone returns a copy that shares the fields' values.
func (o *Object) Clone() *Object {
	clone := NewObject()
	for key, v := range o.All() {
		clone.Set(key, v)
	}
	return clone
}

// Text writes a value as it stands inside other text: null as nothing, a string as itself, bytes
// in base64, and anything else as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case Bytes:
		return base64.StdEncoding.EncodeToString(v)
	}
	return string(JSON(v))
}

// Kind names a value's type for a message, with its article.
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "a string"
	case Bytes:
		return "binary data"
	case int, float64, Number:
		return "a number"
	case []any:
		return "a list"
	case *Object:
		return "an object"
	}
	return fmt.Sprintf("a %T", v)
}

// Equal reports whether two values mean the same: 1.0 equals 1, and fields may be in any order.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case Bytes:
		b, ok := b.(Bytes)
		return ok && slices.Equal(a, b)
	case *Object:
		b, ok := b.(*Object)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, field := range a.All() {
			if other, ok := b.Lookup(key); !ok || !Equal(field, other) {
				return false
			}
		}
		return true
	}
	if order, ok := CompareNumbers(a, b); ok {
		return order == 0
	}
	return a == b
}
