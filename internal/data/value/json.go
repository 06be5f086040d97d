package value

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deep lists and objects may nest in data that comes from outside.
const MaxDepth = 200

// ErrTooDeep is the error for data nested deeper than MaxDepth.
var ErrTooDeep = fmt.Errorf("it is nested more than %d levels deep", MaxDepth)

// bytesField is the one field of the object that stands for Bytes in JSON.
const bytesField = "$base64"

// parser builds values from tokens. Of two fields with one name, the later wins.
type parser struct {
	*jsontext.Decoder
	stored bool // the JSON is our own: its depth is trusted, and it may hold Bytes
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// ParseJSON reads one JSON value that came from outside.
func ParseJSON(data []byte) (any, error) {
	return parse(bytes.TrimPrefix(data, []byte("\uFEFF")), false)
}

func parse(data []byte, stored bool) (any, error) {
	p := parser{decoders.Get().(*jsontext.Decoder), stored}
	defer decoders.Put(p.Decoder)
	p.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	v, err := p.value()
	if err != nil {
		return nil, explain(err, data)
	}
	if rest := bytes.TrimLeft(data[p.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, fmt.Errorf("more follows the end of the value, at %s", position(data, len(data)-len(rest)))
	}
	return v, nil
}

func (p parser) value() (any, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	if p.StackDepth() > MaxDepth && !p.stored {
		return nil, ErrTooDeep
	}
	switch token.Kind() {
	case '{':
		return p.object()
	case '[':
		return p.list()
	case '"':
		return token.String(), nil
	case '0':
		return number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func (p parser) list() (any, error) {
	list := []any{}
	for p.PeekKind() != ']' {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := p.ReadToken()
	return list, err
}

func (p parser) object() (any, error) {
	object := &Object{keys: make([]string, 0, 8), fields: map[string]any{}}
	for p.PeekKind() != '}' {
		token, err := p.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		field, err := p.value()
		if err != nil {
			return nil, err
		}
		object.Set(name, field)
	}
	_, err := p.ReadToken()
	if text, ok := object.Get(bytesField).(string); ok && p.stored && object.Len() == 1 {
		if data, err := base64.StdEncoding.Strict().DecodeString(text); err == nil && !utf8.Valid(data) {
			return Bytes(data), nil
		}
	}
	return object, err
}

func explain(err error, data []byte) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it ends too early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w, at %s", syntax.Err, position(data, int(syntax.ByteOffset)))
	}
	return err
}

func position(data []byte, offset int) string {
	before := data[:min(offset, len(data))]
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

// JSON writes a value compactly.
func JSON(v any) []byte { return AppendJSON(make([]byte, 0, 64), v) }

// AppendJSON appends a value's JSON to out.
func AppendJSON(out []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case float64:
		return append(out, formatFloat(v)...)
	case Number:
		return append(out, v...)
	case string:
		out, _ = jsontext.AppendQuote(out, v) // it fails only after replacing invalid UTF-8
		return out
	case Bytes:
		return AppendJSON(out, NewObject(bytesField, Text(v)))
	case []any:
		out = append(out, '[')
		for i, item := range v {
			out = AppendJSON(comma(out, i), item)
		}
		return append(out, ']')
	case *Object:
		out = append(out, '{')
		for i, key := range v.Keys() {
			out, _ = jsontext.AppendQuote(comma(out, i), key)
			out = AppendJSON(append(out, ':'), v.fields[key])
		}
		return append(out, '}')
	}
	panic(fmt.Sprintf("value: %T is not a value", v))
}

func comma(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}

// Doc is a value in its stored form, JSON, which the parts that only carry it never parse.
// The zero Doc stands for no value, and reads as null.
type Doc []byte

// Store returns a value's stored form.
func Store(v any) Doc { return AppendJSON(nil, v) }

// Value reads the value back.
func (d Doc) Value() any {
	v, _ := parse(d, true) // a Doc is valid JSON, or empty
	return v
}

// MarshalJSON implements json.Marshaler.
func (d Doc) MarshalJSON() ([]byte, error) {
	if len(d) == 0 {
		return []byte("null"), nil
	}
	return d, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Doc) UnmarshalJSON(data []byte) error {
	*d = bytes.Clone(data)
	return nil
}
