package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/value"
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

func (*Input) shorthandKey() string { return "type" }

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

// Fit returns the declared fields of v with their types checked and their defaults filled in.
// Text is read as the declared type. With textual set, v came from a format that has only text,
// such as a form or XML: there a list of one looks like its item, and "" like nothing.
func (in Inputs) Fit(v any, textual bool) (any, error) {
	if len(in) == 0 {
		return v, nil
	}
	f := fitter{textual: textual}
	if v == nil {
		v = value.NewObject()
	}
	fitted := f.fit(&Input{Type: "object", Fields: in}, v, "input")
	return fitted, f.err()
}

// Field returns the declaration with a name, or nil.
func (in Inputs) Field(name string) *Input {
	if i := slices.IndexFunc(in, func(field *Input) bool { return field.Name == name }); i >= 0 {
		return in[i]
	}
	return nil
}

// ReadAs reads text as one of the types that an input may have. path names it in the error.
func ReadAs(typeName, text, path string) (any, error) {
	f := fitter{textual: true}
	v := f.fit(&Input{Type: typeName, Optional: true}, text, path)
	return v, f.err()
}

// Inside returns the content of an XML document's root, if that is where the declared inputs are.
func (in Inputs) Inside(document any) any {
	if root, ok := (&fitter{textual: true}).unwrap(document, in).(*value.Object); ok && len(in) > 0 {
		return root
	}
	return document
}

const mostFaults = 10

type fitter struct {
	textual bool
	faults  []string
}

func (f *fitter) fail(format string, args ...any) {
	if len(f.faults) < mostFaults {
		f.faults = append(f.faults, fmt.Sprintf(format, args...))
	}
}

func (f *fitter) err() error {
	if len(f.faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(f.faults, "; "))
}

// unwrap looks inside an XML element whose only child isn't a declared field: a root, or a list's wrapper.
func (f *fitter) unwrap(v any, declared Inputs) any {
	if o, ok := v.(*value.Object); ok && f.textual && o.Len() == 1 && !slices.Contains(declared.names(), o.Keys()[0]) {
		return o.Get(o.Keys()[0])
	}
	return v
}

func (f *fitter) fit(in *Input, v any, path string) any {
	if f.textual && v == "" && in.Type != "string" && in.Type != "any" && in.Type != "" {
		v = map[string]any{"list": []any{}, "object": value.NewObject()}[in.Type]
	}
	if v == nil {
		if in.Required() {
			f.fail("%s is missing", path)
		}
		return in.Default.Source()
	}
	fitted, ok := f.convert(in, v, path)
	if text, _ := v.(string); !ok && in.Type == "date" && unknownZone(text) != "" {
		f.fail("%s has the time zone %s, which is unknown or ambiguous; send an offset such as GMT+5:30", path, unknownZone(text))
	} else if !ok {
		f.fail("%s must be %s, not %s", path, typeNames[in.Type], shown(v))
	}
	return fitted
}

var typeNames = map[string]string{
	"string": "a string", "integer": "a whole number", "decimal": "a number such as 12.50", "boolean": "true or false",
	"date": "a date such as 2027-01-31 or 2027-01-31T09:30:00Z", "object": "an object", "list": "a list",
}

func (f *fitter) convert(in *Input, v any, path string) (any, bool) {
	text, isText := v.(string)
	text = strings.TrimSpace(text)
	switch in.Type {
	case "string":
		return v, isText
	case "integer", "decimal":
		if isText {
			v = numberIn(text)
		}
		d, ok := value.Decimal(v)
		if ok && in.Type == "integer" && d.IsInteger() {
			v = value.FromDecimal(d) // 1.0 is 1
		}
		return v, ok && (in.Type == "decimal" || d.IsInteger())
	case "boolean":
		if b, ok := map[string]bool{"true": true, "false": false, "1": true, "0": false}[strings.ToLower(text)]; ok {
			return b, true
		}
		_, ok := v.(bool)
		return v, ok
	case "date":
		return dateIn(text)
	case "object":
		o, ok := v.(*value.Object)
		if !ok || len(in.Fields) == 0 {
			return v, ok
		}
		fitted := value.NewObject()
		for _, field := range in.Fields {
			fitted.Set(field.Name, f.fit(field, o.Get(field.Name), path+"."+field.Name))
		}
		return fitted, true
	case "list":
		return f.list(in, v, path)
	}
	return v, true
}

// numberIn reads a number that came as text, where a +, leading zeros and .5 are usual. It returns nil for other text.
func numberIn(text string) any {
	sign, digits := "", strings.TrimPrefix(text, "+")
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		sign, digits = "-", rest
	}
	if strings.HasPrefix(digits, ".") {
		digits = "0" + digits
	}
	for len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9' {
		digits = digits[1:]
	}
	number, _ := value.ParseNumber(sign + digits)
	return number
}

func (f *fitter) list(in *Input, v any, path string) (any, bool) {
	item := in.Items
	if item == nil {
		item = &Input{Optional: true}
	}
	if o, ok := v.(*value.Object); ok && (o.Get("item") != nil || item.Type != "" && item.Type != "any" && (item.Type != "object" || item.Fields != nil)) {
		v = f.unwrap(v, item.Fields)
	}
	list, ok := v.([]any)
	if !ok && f.textual {
		list, ok = []any{v}, true
	}
	fitted := make([]any, len(list))
	for i := range list {
		fitted[i] = f.fit(item, list[i], fmt.Sprintf("%s[%d]", path, i))
	}
	return fitted, ok
}

func shown(v any) string {
	if text := value.JSON(v); len(text) <= 40 && text[0] != '{' && text[0] != '[' {
		return string(text)
	}
	return value.Kind(v)
}

func (c *checker) input(in *Input) {
	if in.Has("fields") && in.Type != "object" {
		c.fail(in.At("fields"), "`fields` goes with `type: object`.")
	}
	if in.Has("items") && in.Type != "list" {
		c.fail(in.At("items"), "`items` goes with `type: list`.")
	}
	if in.Default.Source() != nil {
		var f fitter
		if !in.Default.Constant() {
			c.fail(in.At("default"), "a default is a constant. To compute a value, use the agent's `with`.")
		} else if f.fit(in, in.Default.Source(), "the default"); len(f.faults) > 0 {
			c.fail(in.At("default"), "%s.", f.faults[0])
		}
	}
	for _, field := range in.Fields {
		c.input(field)
	}
	if in.Items != nil {
		c.input(in.Items)
	}
}
