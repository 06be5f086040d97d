package recordfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/undercover/undercover/internal/data/records"
)

// linesReader reads JSON Lines.
type linesReader struct {
	source  *bufio.Reader
	meter   *meter
	builder records.Builder
	line    int
}

// newLinesReader refuses a list, whose every line would otherwise fail as a record.
func newLinesReader(text *meter) (*linesReader, error) {
	r := &linesReader{source: bufio.NewReaderSize(text, chunkBytes), meter: text}
	start, _ := r.source.Peek(1) // reading meets the error again
	if string(start) == "[" {
		return nil, errors.New("it holds a list, not one object to a line; set `format: json` under `from`")
	}
	return r, nil
}

func (r *linesReader) Next() (records.Record, error) {
	for {
		r.line++
		r.meter.reset()
		data, err := r.source.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return records.Record{}, fmt.Errorf("line %d: %w", r.line, err)
		}
		data = bytes.Trim(data, " \t\r\n\uFEFF") // files that were joined have a mark on later lines too
		if len(data) > 0 {
			record := parseRecord(&r.builder, data)
			record.Line = r.line
			return record, nil
		}
		if err != nil {
			return records.Record{}, err
		}
	}
}
