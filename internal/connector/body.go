package connector

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// WriteBody returns the bytes of a call's body in its format, and their content type.
func WriteBody(call job.Call) (data []byte, contentType string, err error) {
	data, contentType = wire.Write(call.Body)
	switch structured := contentType == wire.JSONType; {
	case contentType == "":
		return nil, "", nil
	case structured && call.Format == job.FormFormat:
		data, err = writeForm(call.Body.Value())
		return data, wire.FormType, err
	case structured && call.Format == job.XMLFormat:
		data, err = WriteRoot(call.Body.Value(), wire.Qualified)
		return slices.Concat([]byte(xml.Header), data), wire.XMLType, err
	case structured && call.Format == job.RawFormat:
		return nil, "", fmt.Errorf("a raw body must be text or bytes, not %s", value.Kind(call.Body.Value()))
	case structured:
		return data, contentType, nil
	case call.Format == job.JSONFormat && call.BodyType == "":
		return call.Body, wire.JSONType, nil
	}
	// Text is taken to be in the format already.
	return data, cmp.Or(call.BodyType, textTypes[call.Format], contentType), nil
}

var textTypes = map[job.Format]string{job.FormFormat: wire.FormType, job.XMLFormat: wire.XMLType}

func writeForm(body any) ([]byte, error) {
	fields, ok := body.(*value.Object)
	if !ok {
		return nil, fmt.Errorf("a form's body must be an object, not %s", value.Kind(body))
	}
	return []byte(wire.WriteQuery(fields)), nil
}

// WriteRoot writes an object whose one field is the root element, which is how XML is read.
func WriteRoot(body any, form wire.Form) ([]byte, error) {
	fields, _ := body.(*value.Object)
	if fields.Len() != 1 {
		return nil, fmt.Errorf("an XML body must be an object with one field, its root element; this is %s with %d", value.Kind(body), fields.Len())
	}
	root := fields.Keys()[0]
	return wire.WriteXML(wire.ParseName(root), fields.Get(root), form)
}
