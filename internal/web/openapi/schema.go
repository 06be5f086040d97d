package openapi

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// schemas describes Go types as job.Marshal writes them. Each struct is described once, by its name.
type schemas struct {
	named *value.Object
	types map[string]reflect.Type
}

func newSchemas() *schemas { return &schemas{named: object(), types: map[string]reflect.Type{}} }

var scalars = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number",
}

// of panics on a type that it can't describe, which the tests of each document would show.
func (s *schemas) of(t reflect.Type) *value.Object {
	switch {
	case t == nil, t == reflect.TypeFor[value.Doc](), t.Kind() == reflect.Interface:
		return object()
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return object("type", "string", "format", "date-time")
	case t == reflect.TypeFor[job.Status]():
		var statuses []any
		for _, status := range job.Statuses {
			statuses = append(statuses, string(status))
		}
		return object("type", "string", "enum", statuses)
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return object("type", "string")
	case t.Kind() == reflect.Slice:
		return object("type", "array", "items", s.of(t.Elem()))
	case t.Kind() == reflect.Map:
		return object("type", "object", "additionalProperties", s.of(t.Elem()))
	case t.Kind() == reflect.Struct:
		return s.reference(t)
	case scalars[t.Kind()] != "":
		return object("type", scalars[t.Kind()])
	}
	panic(fmt.Sprintf("openapi: can't describe %s", t))
}

func (s *schemas) reference(t reflect.Type) *value.Object {
	if other := s.types[t.Name()]; other == nil {
		s.types[t.Name()] = t
		s.named.Set(t.Name(), s.fields(t))
	} else if other != t {
		panic(fmt.Sprintf("openapi: %s and %s have the same name", other, t))
	}
	return object("$ref", "#/components/schemas/"+t.Name())
}

func (s *schemas) fields(t reflect.Type) *value.Object {
	properties, required := object(), []any{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		schema := s.of(field.Type)
		if !strings.Contains(options, "omit") {
			required = append(required, name)
			if field.Type.Kind() == reflect.Pointer {
				schema = object("anyOf", []any{schema, object("type", "null")})
			}
		}
		properties.Set(name, schema)
	}
	return object("type", "object", "properties", properties, "required", required)
}
