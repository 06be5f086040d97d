package recordfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/undercover/undercover/internal/records"
)

// linesReader reads JSON Lines.
type linesReader struct {
	source  *bufio.Reader
	meter   *meter
	builder records.Builder
	line    int
}

func newLinesReader(text *meter) *linesReader {
	return &linesReader{source: bufio.NewReaderSize(text, chunkBytes), meter: text}
}

func (r *linesReader) Next() (records.Record, error) {
	for {
		r.line++
		r.meter.reset()
		data, err := r.source.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return records.Record{}, fmt.Errorf("line %d: %w", r.line, err)
		}
		data = bytes.TrimSpace(data)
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
