// Package wire turns the bytes of requests and responses into values, and back.
package wire

import (
	"bytes"
	"fmt"
	"mime"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/undercover/undercover/internal/data/value"
)

// Content types.
const (
	JSONType   = "application/json"
	NDJSONType = "application/x-ndjson"
	FormType   = "application/x-www-form-urlencoded"
	XMLType    = "application/xml"
	TextType   = "text/plain; charset=utf-8"
	BytesType  = "application/octet-stream"
)

// Body is what a body holds.
type Body struct {
	Value any
	// Textual is set for formats in which every value is text, such as forms and XML.
	Textual bool
}

// MediaType returns a content type without its parameters, in lower case.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

func parameter(contentType, name string) string {
	if !strings.Contains(contentType, ";") {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	return parameters[name]
}

// Read reads a body by its content type. An empty body is null, and one of an unknown type is
// its text or bytes.
func Read(contentType string, data []byte) (Body, error) {
	if len(data) == 0 {
		return Body{}, nil
	}
	format, read := reader(MediaType(contentType), data)
	body, err := read(contentType, data)
	if err != nil {
		return body, fmt.Errorf("the body isn't valid %s: %w", format, err)
	}
	return body, nil
}

// reader returns the name of a body's format, and the function that reads it.
func reader(media string, data []byte) (string, func(contentType string, data []byte) (Body, error)) {
	start := bytes.TrimLeft(data, " \t\r\n\uFEFF")
	structured := bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))
	// curl -d labels everything as a form.
	unlabelled := media == FormType || media == ""
	switch {
	case strings.HasSuffix(media, "/json"), strings.HasSuffix(media, "+json"), unlabelled && structured:
		return "JSON", readJSON
	case IsXML(media), unlabelled && bytes.HasPrefix(start, []byte("<")):
		return "XML", readXML
	case media == FormType:
		return "form data", readForm
	case media == "multipart/form-data":
		return "multipart form data", readMultipart
	case media == "text/plain" && structured:
		return "text", readJSONOrText
	}
	return "text", readPlain
}

// readJSONOrText is for the many senders, and servers that set no type, that label JSON as plain text.
func readJSONOrText(contentType string, data []byte) (Body, error) {
	if body, err := readJSON(contentType, data); err == nil {
		return body, nil
	}
	return readPlain(contentType, data)
}

func readPlain(contentType string, data []byte) (Body, error) {
	return Body{Value: ReadText(contentType, data)}, nil
}

// ReadText gives a body as text, whatever its type, or as bytes if it isn't text.
func ReadText(contentType string, data []byte) any {
	if text, err := toUTF8(contentType, data); err == nil {
		data = text
	}
	return value.FromBytes(data)
}

// WithMediaType gives a content type another media type, and keeps its character set.
func WithMediaType(contentType, media string) string {
	if name := parameter(contentType, "charset"); name != "" {
		return mime.FormatMediaType(media, map[string]string{"charset": name})
	}
	return media
}

// IsXML reports whether a content type is that of XML.
func IsXML(contentType string) bool {
	media := MediaType(contentType)
	return strings.HasSuffix(media, "/xml") || strings.HasSuffix(media, "+xml")
}

// AsXML returns the content type for a body that is XML, however it was labelled.
func AsXML(contentType string) string {
	if IsXML(contentType) {
		return contentType
	}
	return WithMediaType(contentType, XMLType)
}

func readJSON(contentType string, data []byte) (Body, error) {
	data, err := toUTF8(contentType, data)
	if err != nil {
		return Body{}, err
	}
	v, err := value.ParseJSON(data)
	return Body{Value: v}, err
}

// toUTF8 converts text from the character set that its content type names.
func toUTF8(contentType string, data []byte) ([]byte, error) {
	if encoding, name := charset.Lookup(parameter(contentType, "charset")); encoding != nil && name != "utf-8" {
		return encoding.NewDecoder().Bytes(data)
	}
	return data, nil
}

// Write returns the bytes to send for a value, and their content type: text and bytes as they
// are, nothing for null, and anything else as JSON.
func Write(stored value.Doc) (data []byte, contentType string) {
	// Only text, null and {"$base64": …} need parsing.
	if len(stored) > 0 && stored[0] != '"' && stored[0] != 'n' && !bytes.HasPrefix(stored, []byte(`{"$`)) {
		return stored, JSONType
	}
	switch v := stored.Value().(type) {
	case nil:
		return nil, ""
	case string:
		return []byte(v), TextType
	case value.Bytes:
		return v, BytesType
	}
	return stored, JSONType
}
