package config

import (
	"reflect"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Input declares one input of a service, or one field or item of another input.
type Input struct {
	Source      `json:"-"`
	Name        string    `json:"name,omitzero" doc:"-"`
	Description string    `json:"description,omitzero" doc:"A note for people."`
	Type        string    `json:"type,omitzero" enum:"string,integer,decimal,boolean,date,any,object,list" doc:"Default any. May stand alone: amount: decimal."`
	Default     *Template `json:"default,omitzero" doc:"Used when the value is missing or null."`
	Optional    bool      `json:"optional,omitzero" doc:"Lets the value be missing, and then null."`
	Fields      Inputs    `json:"fields,omitempty" doc:"An object's fields, declared like inputs."`
	Items       *Input    `json:"items,omitzero" doc:"A list's items, declared like an input."`
}

// ShorthandKey names the key that a single value stands for.
func (*Input) ShorthandKey() string { return "type" }

// Inputs are declarations in the order that they were written, by name.
type Inputs []*Input

func (in *Inputs) decodeYAML(d *decoder, node *yaml.Node, what string) {
	if !d.isMapping(node, what) {
		return
	}
	for _, entry := range d.distinct(pairs(node)) {
		input := &Input{Name: entry.key.Value}
		d.decode(entry.value, reflect.ValueOf(input).Elem(), label("input", input.Name))
		*in = append(*in, input)
	}
}

func (in Inputs) names() (names []string) {
	for _, input := range in {
		names = append(names, input.Name)
	}
	return names
}

// Required reports whether a value must be given.
func (in *Input) Required() bool { return in.Default == nil && !in.Optional }

// Field returns the declaration with a name, or nil.
func (in Inputs) Field(name string) *Input {
	if i := slices.IndexFunc(in, func(field *Input) bool { return field.Name == name }); i >= 0 {
		return in[i]
	}
	return nil
}

// Untyped reports whether the value may be anything. in may be nil, for one that nothing declares.
func (in *Input) Untyped() bool { return in == nil || in.Type == "" || in.Type == "any" }

// Input checks the declaration of an input.
func (c *Checker) Input(in *Input) {
	if in.Has("fields") && in.Type != "object" {
		c.Fail(in.At("fields"), "`fields` goes with `type: object`.")
	}
	if in.Has("items") && in.Type != "list" {
		c.Fail(in.At("items"), "`items` goes with `type: list`.")
	}
	if in.Default.Source() != nil {
		c.inputDefault(in)
	}
	for _, field := range in.Fields {
		c.Input(field)
	}
	if in.Items != nil {
		c.Input(in.Items)
	}
}

func (c *Checker) inputDefault(in *Input) {
	if !in.Default.Constant() {
		c.Fail(in.At("default"), "a default is a constant. To compute a value, use the agent's `with`.")
		return
	}
	var f fitter
	f.fit(in, in.Default.Source(), "the default")
	if len(f.faults) > 0 {
		c.Fail(in.At("default"), "%s.", f.faults[0])
	}
}

// XMLName matches a name that an element or attribute may have, without a prefix.
var XMLName = regexp.MustCompile(`^[\pL_][\pL\pM\p{Nd}_.·-]*$`)
