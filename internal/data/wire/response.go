package wire

import (
	"encoding/xml"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
)

// resultField holds an output whose fields aren't known until it is computed.
const resultField = "result"

// outputs returns the fields of an operation's response: those declared, else the keys that its
// output and replies are written with. With whole set, the one field holds the whole value.
func outputs(a Operation) (fields config.Inputs, whole bool) {
	if len(a.Outputs) > 0 {
		return a.Outputs, false
	}
	for _, source := range resultSources(a) {
		written, known := writtenFields(source)
		if !known && source != nil {
			return config.Inputs{{Name: resultField, Optional: true}}, true
		}
		for _, field := range written {
			if earlier := fields.Field(field.Name); earlier != nil {
				earlier.Type, earlier.Fields = "", nil
			} else {
				fields = append(fields, field)
			}
		}
	}
	return fields, false
}

// resultSources returns what the agent's results are made from, as the config has it. A reply that
// is always a fault isn't one.
func resultSources(a Operation) []any {
	sources, replies := []any{a.Plan.Output.Source()}, []*config.Reply{a.Ack}
	for _, step := range a.Plan.Repliers() {
		replies = append(replies, step.Reply)
		if step.Script != "" {
			sources = append(sources, step.Script)
		}
	}
	for _, reply := range replies {
		if reply == nil {
			continue
		}
		if status, _ := config.ReplyStatus(reply.Status.Source()); status < http.StatusBadRequest {
			sources = append(sources, reply.Body.Source())
		}
	}
	return sources
}

// writtenFields declares the keys of a template that is written as an object.
func writtenFields(source any) (fields config.Inputs, ok bool) {
	object, ok := source.(*value.Object)
	for name, v := range object.All() {
		if !config.XMLName.MatchString(name) {
			return nil, false
		}
		field := &config.Input{Name: name, Optional: true}
		if nested, ok := writtenFields(v); ok {
			field.Type, field.Fields = "object", nested
		}
		fields = append(fields, field)
	}
	return fields, ok
}

// WriteResponse writes an operation's result as its WSDL says, but in the namespace and form of
// the request, so that a client made from another server's WSDL reads it too.
func WriteResponse(a Operation, request *Element, result any) ([]byte, error) {
	fields, whole := outputs(a)
	if whole {
		result = value.NewObject(resultField, result)
	}
	content := value.NewObject()
	if result != nil && len(fields) > 0 {
		fitted, err := fields.Fit(result, false)
		if err != nil {
			return nil, errors.New(inputPath.ReplaceAllString(err.Error(), "${1}output"))
		}
		content = shaped(fitted, &config.Input{Type: "object", Fields: fields}).(*value.Object)
	}
	form := Qualified
	if len(request.Children) > 0 && request.Children[0].Name.Space == "" {
		form = Unqualified
	}
	return WriteXML(xml.Name{Space: request.Name.Space, Local: a.Name + "Response"}, content, form)
}

// inputPath matches the start of each path in an error of Fit, which calls its value input.
var inputPath = regexp.MustCompile(`(^|; )input`)

// shaped prepares a value that fits its declaration for writing. Where the WSDL gives no type, the
// value says its own, and a list is one element of items.
func shaped(v any, in *config.Input) any {
	if in == nil {
		in = &config.Input{}
	}
	switch v := v.(type) {
	case nil:
		return nil
	case *value.Object:
		fields := value.NewObject()
		for name, field := range v.All() {
			if name == "#text" || strings.HasPrefix(name, "@") {
				fields.Set(name, field)
			} else {
				fields.Set(name, shaped(field, in.Fields.Field(name)))
			}
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = shaped(item, in.Items)
		}
		if in.Untyped() {
			return value.NewObject("item", items)
		}
		return items
	}
	return scalar(v, in)
}

func scalar(v any, in *config.Input) any {
	text := value.Text(v)
	// XML Schema's integers have no point, and its decimals no exponent.
	if d, isNumber := value.Decimal(v); isNumber && (in.Type == "integer" || strings.ContainsAny(text, "eE")) {
		text = d.String()
	}
	switch {
	case in.Type == "date":
		return dateTime(text)
	case in.Untyped():
		return typed{schemaTypeOf(v, text), text}
	}
	return text
}

// schemaTypeOf names the type in XML Schema of a value that is written as text.
func schemaTypeOf(v any, text string) string {
	switch v.(type) {
	case bool:
		return "boolean"
	case value.Bytes:
		return "base64Binary"
	}
	_, isNumber := value.Decimal(v)
	switch {
	case !isNumber:
		return "string"
	case strings.Contains(text, "."):
		return "decimal"
	}
	return "integer"
}

// dateTime completes a date that an input may be, to what xsd:dateTime needs.
func dateTime(date string) string {
	day, rest := date[:len("2006-01-02")], date[len("2006-01-02"):]
	switch {
	case rest == "" || rest[0] != 'T' && rest[0] != ' ':
		return day + "T00:00:00" + rest
	case len(rest) == len("T15:04"):
		rest += ":00"
	}
	return day + "T" + rest[1:]
}
