package recordfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// jsonReader reads the items of one list, without holding the document.
type jsonReader struct {
	decoder *jsontext.Decoder
	meter   *meter
	builder records.Builder
}

// newJSONReader moves to the list: the document itself, or else the field at path, by default "data".
func newJSONReader(text *meter, path string) (*jsonReader, error) {
	r := &jsonReader{decoder: jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true)), meter: text}
	if path != "" || r.decoder.PeekKind() == '{' {
		for name := range strings.SplitSeq(cmp.Or(path, "data"), ".") {
			if err := r.enter(name); err != nil {
				return nil, explainJSON(err)
			}
		}
	}
	token, err := r.decoder.ReadToken()
	if err == nil && token.Kind() != '[' {
		err = errors.New("the records must be a list; set `records` under `from` to the field that holds it")
	}
	return r, explainJSON(err)
}

// enter moves to the value of a field of the object that comes next.
func (r *jsonReader) enter(name string) error {
	token, err := r.decoder.ReadToken()
	hint := "for one object to a line, set `format: jsonl`"
	isObject := token.Kind() == '{'
	for err == nil && isObject && r.decoder.PeekKind() != '}' {
		token, err = r.decoder.ReadToken()
		if err != nil {
			break
		}
		field := token.String()
		if field == name {
			return nil
		}
		if r.decoder.PeekKind() == '[' {
			hint = fmt.Sprintf("it has a list called %q", field)
		}
		err = r.skip(r.decoder.StackDepth())
	}
	return cmp.Or(err, fmt.Errorf("it has no field %q; set `records` under `from` to the field that holds the records (%s)", name, hint))
}

// skip reads tokens until the decoder is back at a depth.
func (r *jsonReader) skip(depth int) error {
	for {
		r.meter.reset()
		if _, err := r.decoder.ReadToken(); err != nil || r.decoder.StackDepth() <= depth {
			return err
		}
	}
}

func (r *jsonReader) Next() (records.Record, error) {
	if r.decoder.PeekKind() == ']' {
		return records.Record{}, r.end()
	}
	r.meter.reset()
	data, err := r.decoder.ReadValue()
	if err != nil {
		return records.Record{}, explainJSON(err)
	}
	return parseRecord(&r.builder, data), nil
}

// end makes sure that the document is whole, and that no more records follow it.
func (r *jsonReader) end() error {
	if err := r.skip(0); err != nil {
		return explainJSON(err)
	}
	if _, err := r.decoder.ReadToken(); err != io.EOF { //nolint:errorlint // A wrapped EOF is a fault.
		return errors.New("more follows the end of its JSON; for one object to a line, set `format: jsonl` under `from`")
	}
	return io.EOF
}

func explainJSON(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("its JSON ends too early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it isn't valid JSON: %w, at byte %d (%s)", syntax.Err, syntax.ByteOffset, cmp.Or(syntax.JSONPointer, "/"))
	}
	for _, known := range []error{errNotUTF8, errTooLarge} {
		if errors.Is(err, known) {
			return known
		}
	}
	return err
}

func parseRecord(b *records.Builder, data []byte) records.Record {
	v, err := value.ParseJSON(data)
	if err != nil {
		return records.Flawed("the record isn't valid JSON: "+strings.Replace(err.Error(), "line 1, ", "", 1), string(data))
	}
	r := b.Record(v)
	if r.Flaw == nil && !jsontext.Value(data).IsValid() {
		// What has parsed can be invalid in only this way.
		r.Flaw = &records.Flaw{Reason: "the record has two fields with one name", Source: string(data)}
	}
	return r
}
