package recordfile

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/wire"
)

// xmlReader reads the elements with one name, or else the children of the root.
type xmlReader struct {
	decoder *xml.Decoder
	meter   *meter
	builder records.Builder
	name    string
	depth   int
	// rooted is set once the root has begun, found once a record has, and others is for the message if none does.
	rooted, found bool
	others        []string
}

func newXMLReader(text *meter, options ReadOptions) *xmlReader {
	r := &xmlReader{decoder: xml.NewDecoder(text), meter: text, name: options.Records}
	r.decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if options.Encoding != "" || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // it has been decoded
		}
		return charset.NewReaderLabel(label, input)
	}
	return r
}

func (r *xmlReader) Next() (records.Record, error) {
	for {
		r.meter.reset()
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return records.Record{}, r.end()
		} else if err != nil {
			return records.Record{}, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			if name == r.name || r.name == "" && r.depth == 1 {
				return r.record(token)
			}
			if r.depth > 0 && len(r.others) < 8 && !slices.Contains(r.others, name) {
				r.others = append(r.others, name)
			}
			r.depth++
			r.rooted = true
		case xml.EndElement:
			r.depth--
		}
	}
}

func (r *xmlReader) record(start xml.StartElement) (records.Record, error) {
	line, _ := r.decoder.InputPos()
	element, err := wire.ReadElement(r.decoder, start)
	if err != nil {
		return records.Record{}, err
	}
	record := r.builder.Record(element.Value())
	record.Line, r.found = line, true
	return record, nil
}

func (r *xmlReader) end() error {
	switch {
	case r.found:
	case !r.rooted:
		return errors.New("it holds no XML")
	case len(r.others) > 0:
		return fmt.Errorf("it has no element %q, which `records` under `from` names; it has %s", r.name, strings.Join(r.others, ", "))
	}
	return io.EOF
}
