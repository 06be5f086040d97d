package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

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

// ReadAs reads text as one of the types that an input may have. path names it in the error.
func ReadAs(typeName, text, path string) (any, error) {
	f := fitter{textual: true}
	v := f.fit(&Input{Type: typeName, Optional: true}, text, path)
	return v, f.err()
}

// Inside returns the content of an XML document's root, if that is where the declared inputs are.
func (in Inputs) Inside(document any) any {
	f := fitter{textual: true}
	root, isObject := f.unwrap(document, in).(*value.Object)
	if isObject && len(in) > 0 {
		return root
	}
	return document
}

const mostFaults = 10

// fitter fits values to their declarations, and collects what doesn't fit.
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
	if f.textual && v == "" {
		v = in.blank()
	}
	if v == nil {
		return f.absent(in, path)
	}
	fitted, ok := f.convert(in, v, path)
	if ok {
		return fitted
	}
	text, _ := v.(string)
	if zone := unknownZone(text); in.Type == "date" && zone != "" {
		f.fail("%s has the time zone %s, which is unknown or ambiguous; send an offset such as GMT+5:30", path, zone)
	} else {
		f.fail("%s must be %s, not %s", path, typeNames[in.Type], shown(v))
	}
	return fitted
}

// blank is what an empty text stands for, in a format that has only text.
func (in *Input) blank() any {
	switch {
	case in.Type == "string" || in.Untyped():
		return ""
	case in.Type == "list":
		return []any{}
	case in.Type == "object":
		return value.NewObject()
	}
	return nil
}

// absent gives the value of an input that is missing or null.
func (f *fitter) absent(in *Input, path string) any {
	if in.Required() {
		f.fail("%s is missing", path)
	}
	if in.Default.Source() == nil {
		return nil
	}
	// A default is a constant that fits, as the config's check has made sure.
	given, _ := in.Default.Eval(func(string) any { return nil })
	fitted, _ := new(fitter).convert(in, given, path)
	return fitted
}

var typeNames = map[string]string{
	"string": "a string", "integer": "a whole number", "decimal": "a number such as 12.50", "boolean": "true or false",
	"date": "a date such as 2027-01-31 or 2027-01-31T09:30:00Z", "object": "an object", "list": "a list",
}

var booleans = map[string]bool{"true": true, "false": false, "1": true, "0": false}

// convert returns a value as its declared type, and reports whether it is one.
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
		d, isNumber := value.Decimal(v)
		if !isNumber || in.Type == "decimal" {
			return v, isNumber
		}
		return value.FromDecimal(d), d.IsInteger() // 1.0 is 1
	case "boolean":
		if b, ok := booleans[strings.ToLower(text)]; ok {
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
	// An item that may be any object can't be told from a wrapper, unless that holds <item> elements.
	anyObject := item.Untyped() || item.Type == "object" && item.Fields == nil
	wrapper, isObject := v.(*value.Object)
	if isObject && (!anyObject || wrapper.Get("item") != nil) {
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
