package recordfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
)

type csvReader struct {
	splitter
	meter  *meter
	fields *records.Fields
	cells  []records.Cell
	// What the header shows of the file's habits: spaces around values, and quotes around every one.
	padded, allQuoted bool
}

func openCSV(text *meter, options ReadOptions) (*File, error) {
	r := &csvReader{splitter: splitter{source: text}, meter: text}
	if err := r.fill(); err != nil {
		return nil, err
	}
	if strings.HasPrefix(r.text, "PK\x03\x04") {
		return nil, errors.New("it is a workbook or an archive, not text; save it as CSV")
	}
	candidates := cmp.Or(options.Delimiter, delimiters)
	if told := separatorLine.FindStringSubmatch(r.text); told != nil {
		candidates = cmp.Or(options.Delimiter, told[1])
		r.text = r.text[len(told[0]):]
		r.line = 1
	}
	l := detect(r.splitter, candidates, options.Wanted)
	r.delimiter = l.delimiter
	if options.Columns != nil {
		r.fields = &records.Fields{Names: options.Columns}
	} else if err := r.readHeader(l); err != nil {
		return nil, err
	}
	return &File{Reader: r, Fields: r.fields, Doubtful: doubtful(l.rows, l.delimiter)}, nil
}

func (r *csvReader) readHeader(l layout) error {
	for {
		header, err := r.next(nil)
		if errors.Is(err, io.EOF) {
			return errors.New("it is empty, without even a header")
		} else if err != nil {
			return err
		}
		if header.width() > 0 && (len(l.rows) == 0 || header.line >= l.rows[l.header].line) {
			r.fields = &records.Fields{Names: names(header)}
			r.padded = padded(header, l.delimiter)
			r.allQuoted = header.quoted >= header.width()
			return nil
		}
	}
}

func (r *csvReader) Next() (records.Record, error) {
	for {
		row, err := r.next(r.cells)
		if err != nil {
			return records.Record{}, err
		}
		r.cells = row.cells
		r.meter.reset()
		if row.width() > 0 {
			return r.record(&row), nil
		}
	}
}

func (r *csvReader) record(row *row) records.Record {
	columns := len(r.fields.Names)
	record := records.Record{Fields: r.fields, Cells: row.cells[:min(columns, len(row.cells))], Line: row.line}
	switch {
	case row.stray:
		record.Flaw = &records.Flaw{Reason: `a value goes on after its closing quote (a quote inside quotes is written "")`, Source: row.source}
	case len(row.cells) < columns || row.width() > columns:
		record.Flaw = &records.Flaw{Reason: fmt.Sprintf("the header has %d fields, and the row %d", columns, len(row.cells)), Source: row.source}
	}
	for i := range record.Cells {
		cell := &record.Cells[i]
		if r.padded {
			cell.Text = strings.Trim(cell.Text, " ")
		}
		cell.Text = unguard(cell.Text)
		if cell.Text == "" && (r.padded || r.allQuoted) {
			cell.Kind = records.Null
		}
	}
	return record
}
