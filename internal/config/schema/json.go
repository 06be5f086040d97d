package schema

import (
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/undercover/undercover/internal/config"
)

// node is a JSON Schema of draft 7, the one that editors' YAML plugins know best.
type node struct {
	Schema      string           `json:"$schema,omitzero"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	Ref         string           `json:"$ref,omitzero"`
	Type        []string         `json:"type,omitzero"`
	Enum        []jsontext.Value `json:"enum,omitzero"`
	Pattern     string           `json:"pattern,omitzero"`
	Items       *node            `json:"items,omitzero"`
	Properties  map[string]*node `json:"properties,omitzero"`
	// Others is false, or a *node.
	Others      any              `json:"additionalProperties,omitzero"`
	AllOf       []*node          `json:"allOf,omitzero"`
	AnyOf       []*node          `json:"anyOf,omitzero"`
	Definitions map[string]*node `json:"definitions,omitzero"`
}

// Config returns the JSON Schema of a config file. It knows keys and types, and `check` knows the rest.
func Config() []byte { return document("Undercover config", configType) }

// Cases returns the JSON Schema of a test file.
func Cases() []byte { return document("Undercover test cases", casesType) }

func document(title string, root reflect.Type) []byte {
	doc := definition(root)
	doc.Schema = "http://json-schema.org/draft-07/schema#"
	doc.Title = title
	doc.Definitions = map[string]*node{}
	for _, t := range structs(root)[1:] {
		doc.Definitions[t.Name()] = definition(t)
	}
	data, err := json.Marshal(doc, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		panic(err) // a node holds nothing that can't be encoded
	}
	return append(data, '\n')
}

func definition(t reflect.Type) *node {
	n := &node{Type: []string{"object", "null"}, Properties: map[string]*node{}, Others: false}
	for _, f := range config.Fields(t) {
		n.Properties[f.Key] = property(f)
	}
	if key := config.Shorthand(t); key != "" {
		return &node{AnyOf: []*node{n, {Type: scalarTypes, AllOf: []*node{n.Properties[key]}}}}
	}
	if t == reflect.TypeFor[config.Step]() {
		return &node{AnyOf: []*node{n, choice("commit")}}
	}
	return n
}

func property(f config.Field) *node {
	n := nodeOf(f.Type)
	if choices := f.Choices(); choices != nil {
		n = &node{AnyOf: []*node{choice(choices...), {Type: []string{"string"}, Pattern: expression}}}
	} else if n.Ref != "" {
		n = &node{AllOf: []*node{n}} // draft 7 ignores what stands beside a $ref
	}
	n.Description = describe(f)
	return n
}

// choice also takes a text such as 1.2 without quotes, as the loader does.
func choice(texts ...string) *node {
	n := &node{}
	for _, text := range texts {
		n.Enum = append(n.Enum, jsontext.Value(strconv.Quote(text)))
		if bare := jsontext.Value(text); bare.IsValid() {
			n.Enum = append(n.Enum, bare)
		}
	}
	return n
}

const expression = `\$\{`

// scalarTypes can all stand where text is wanted.
var scalarTypes = []string{"string", "number", "boolean"}

func nodeOf(t reflect.Type) *node {
	switch shape, inner := shapeOf(t); shape {
	case scalar:
		return scalarNode(inner)
	case list, oneOrList:
		n := &node{Type: []string{"array", "null"}, Items: nodeOf(inner)}
		if itemShape, _ := shapeOf(inner); itemShape == keys && shape == list {
			return n
		}
		return &node{AnyOf: []*node{n, n.Items}}
	case byName:
		return &node{Type: []string{"object", "null"}, Others: nodeOf(inner)}
	case keys:
		return &node{Ref: "#/definitions/" + inner.Name()}
	default:
		return &node{}
	}
}

func scalarNode(t reflect.Type) *node {
	switch t {
	case reflect.TypeFor[bool]():
		return &node{Type: []string{"boolean", "string"}, Pattern: `^(true|false|yes|no|on|off)$|` + expression}
	case reflect.TypeFor[int]():
		return &node{Type: []string{"integer", "string"}, Pattern: `^\d+$|` + expression}
	case reflect.TypeFor[float64]():
		return &node{Type: []string{"number", "string"}, Pattern: `^[\d.]+$|` + expression}
	}
	return &node{Type: scalarTypes}
}
