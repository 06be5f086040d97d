// Package recordfile reads and writes records as CSV, JSON, JSON Lines and XML, one at a time. It
// takes files as people and spreadsheets save them.
package recordfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/undercover/undercover/internal/data/records"
)

// MaxRecordBytes is the most that one record of a file may take.
const MaxRecordBytes = 16 << 20

var errTooLarge = fmt.Errorf("a record takes more than %d MiB", MaxRecordBytes>>20)

// ReadOptions say how to read a file. All but the format are optional.
type ReadOptions struct {
	Format   records.Format
	Encoding string
	// Delimiter and Columns are for CSV. With Columns, the file has no header.
	Delimiter string
	Columns   []string
	// Records is the path of the list in JSON, or the name of a record's element in XML.
	Records string
	// Wanted is the fields that the caller looks for, by which the header is told from what is above it.
	Wanted []string
}

// File is a file that is being read.
type File struct {
	records.Reader
	// Fields is nil unless all its records have the same.
	Fields *records.Fields
	// Doubtful is for its Notation.
	Doubtful bool
}

// Open begins to read a file.
func Open(source io.Reader, options ReadOptions) (*File, error) {
	decoder := transform.Transformer(transform.Nop)
	if options.Encoding != "" {
		named, err := htmlindex.Get(options.Encoding)
		if err != nil {
			return nil, err
		}
		decoder = named.NewDecoder()
	}
	text := &meter{source: transform.NewReader(source, unicode.BOMOverride(decoder))}
	if options.Format == records.XML {
		return &File{Reader: newXMLReader(text, options)}, nil
	}
	text.source = transform.NewReader(text.source, encoding.UTF8Validator)
	switch options.Format {
	case records.JSONLines:
		reader, err := newLinesReader(text)
		return &File{Reader: reader}, err
	case records.JSONList, records.TRIRIGA:
		reader, err := newJSONReader(text, options.Records)
		return &File{Reader: reader}, err
	case records.TSV:
		options.Delimiter = cmp.Or(options.Delimiter, "\t")
	}
	return openCSV(text, options)
}

// meter stops a record that has no end before it fills the memory.
type meter struct {
	source io.Reader
	// count is the bytes since the last record.
	count int
}

// reset begins the count for another record.
func (m *meter) reset() { m.count = 0 }

func (m *meter) Read(p []byte) (int, error) {
	if m.count > MaxRecordBytes {
		return 0, errTooLarge
	}
	n, err := m.source.Read(p)
	m.count += n
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = errNotUTF8
	}
	return n, err
}

var errNotUTF8 = errors.New("it isn't text in UTF-8; save it as that, or set `encoding` under `from`, such as windows-1252")
