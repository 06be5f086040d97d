package recordfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
)

func (e *Encoder) delimiter() byte {
	switch {
	case e.Delimiter != "":
		return e.Delimiter[0]
	case e.Format == records.TSV:
		return '\t'
	}
	return ','
}

func (e *Encoder) csvHeader(out []byte) []byte {
	if e.BOM {
		out = append(out, "\uFEFF"...)
	}
	for _, name := range e.Columns {
		out = append(e.csvCell(out, records.Cell{Kind: records.Text, Text: name}), e.delimiter())
	}
	if len(e.Columns) > 0 {
		out[len(out)-1] = '\n'
	}
	return out
}

func (e *Encoder) csvRecord(out []byte, r *records.Record) ([]byte, error) {
	if r.Fields != e.fields {
		if err := e.place(r.Fields); err != nil {
			return out, err
		}
	}
	for i, place := range e.places {
		if i > 0 {
			out = append(out, e.delimiter())
		}
		if place >= 0 {
			out = e.csvCell(out, r.Cells[place])
		}
	}
	return append(out, '\n'), nil
}

func (e *Encoder) place(fields *records.Fields) error {
	for _, name := range fields.Names {
		if !slices.Contains(e.Columns, name) {
			return fmt.Errorf("the record has a field %q, which the first hadn't; list the file's columns under `map`", name)
		}
	}
	e.fields, e.places = fields, e.places[:0]
	for i, name := range e.Columns {
		if i >= len(fields.Names) || fields.Names[i] != name {
			i = slices.Index(fields.Names, name)
		}
		e.places = append(e.places, i)
	}
	return nil
}

// csvCell writes null as nothing and empty text as "", as PostgreSQL does.
func (e *Encoder) csvCell(out []byte, cell records.Cell) []byte {
	text := cell.Text
	switch {
	case cell.Kind == records.Null:
		return out
	case cell.Kind == records.Number && e.Decimal == ",":
		text = strings.Replace(text, ".", ",", 1)
	case cell.Kind != records.Number && !e.Formulas:
		text = guard(text)
	}
	if !e.needsQuotes(text) {
		return append(out, text...)
	}
	out = append(out, '"')
	out = append(out, strings.ReplaceAll(text, `"`, `""`)...)
	return append(out, '"')
}

// needsQuotes is true of ; and tabs whatever the delimiter, as a spreadsheet that cuts there would
// find a cell that begins with whatever follows.
func (e *Encoder) needsQuotes(text string) bool {
	delimiter := e.delimiter()
	for _, c := range []byte(text) {
		if c == delimiter || c < ' ' || c == '"' || c == ';' || c == ',' && e.Decimal != "," {
			return true
		}
	}
	return text == "" || text[0] == ' ' || text[len(text)-1] == ' '
}
