// Package schema describes the config and its test files, from the tags of their types: as JSON
// Schemas for editors, and as the reference for people.
package schema

import (
	"reflect"

	_ "github.com/undercover/undercover/internal/kinds" // a config can't be read without them

	"github.com/undercover/undercover/internal/config"
)

//go:generate go run ./generate ../../../docs

// Files returns what is generated under docs/, by name.
func Files() map[string][]byte {
	return map[string][]byte{"reference.md": reference(), "undercover.schema.json": Config(), "undercover.test.schema.json": Cases()}
}

var (
	configType = reflect.TypeFor[config.Config]()
	casesType  = reflect.TypeFor[config.CaseFile]()
)

// form is how a type is written in YAML.
type form int

const (
	scalar    form = iota
	anything       // users' data, which in a config may hold expressions
	list           // of the inner type
	oneOrList      // of the inner type, which is a set of keys
	byName         // the inner type under each name
	keys           // a struct
)

// shapeOf returns a type's form and what is inside it, or for a scalar or struct the type itself.
func shapeOf(t reflect.Type) (form, reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[config.Template]() || t == reflect.TypeFor[config.Data]():
		return anything, t
	case config.IsScalar(t):
		return scalar, t
	case t == reflect.TypeFor[config.Statuses]():
		return list, reflect.TypeFor[config.Status]()
	case t == reflect.TypeFor[config.Mocks]():
		return oneOrList, t.Elem()
	case t.Kind() == reflect.Map || t == reflect.TypeFor[config.Inputs]():
		return byName, t.Elem()
	case t.Kind() == reflect.Slice:
		return list, t.Elem()
	}
	return keys, t
}

// structs lists the structs that can be written under a root, each before those inside it.
func structs(root reflect.Type) (found []reflect.Type) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		shape, inner := shapeOf(t)
		switch {
		case shape == scalar || shape == anything || seen[inner]:
		case shape == keys:
			seen[inner] = true
			found = append(found, inner)
			for _, f := range config.Fields(inner) {
				visit(f.Type)
			}
		default:
			visit(inner)
		}
	}
	visit(root)
	return found
}
