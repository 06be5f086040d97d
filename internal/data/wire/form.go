package wire

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

// ReadQuery reads a query or a form, in order. A name that stands more than once gives a list.
func ReadQuery(query string) (*value.Object, error) { return readPairs("", query) }

func readForm(contentType string, data []byte) (Body, error) {
	// A file sent with curl --data-binary ends in a line break.
	form, err := readPairs(contentType, strings.TrimRight(string(data), "\r\n"))
	return Body{Value: form, Textual: true}, err
}

func readPairs(contentType, encoded string) (*value.Object, error) {
	fields := value.NewObject()
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		rawName, rawText, _ := strings.Cut(pair, "=")
		name, errName := url.QueryUnescape(rawName)
		text, errText := url.QueryUnescape(rawText)
		data, err := toUTF8(contentType, []byte(text))
		if err := errors.Join(errName, errText, err); err != nil {
			return nil, err
		}
		add(fields, name, value.FromBytes(data))
	}
	return fields, nil
}

// add sets a field, or makes it a list if the name has come before.
func add(fields *value.Object, name string, v any) {
	if earlier, again := fields.Lookup(name); again {
		v = append(asList(earlier), v)
	}
	fields.Set(name, v)
}

// asList makes a list of one from any value that isn't a list.
func asList(v any) []any {
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
}

// readMultipart gives a file as an object with its filename, type and content.
func readMultipart(contentType string, data []byte) (Body, error) {
	fields := value.NewObject()
	parts := multipart.NewReader(bytes.NewReader(data), parameter(contentType, "boundary"))
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the body was cut short.
			return Body{Value: fields, Textual: true}, nil
		}
		if err != nil {
			return Body{}, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return Body{}, err
		}
		v := value.FromBytes(content)
		if part.FileName() != "" {
			v = value.NewObject("filename", part.FileName(), "type", part.Header.Get("Content-Type"), "content", v)
		}
		add(fields, part.FormName(), v)
	}
}

// WriteQuery encodes an object as a query or a form. A list repeats its name, and null is left out.
func WriteQuery(fields *value.Object) string {
	var pairs []string
	for name, v := range fields.All() {
		for _, item := range asList(v) {
			if item != nil {
				pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value.Text(item)))
			}
		}
	}
	return strings.Join(pairs, "&")
}
