package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/suggest"
)

// Layout is which of a table's columns some records fill.
type Layout struct {
	table   *Table
	columns []*Column
	// sources gives each column's place in a record, and key the key's places in a Row.
	sources, key []int
}

// Layout matches fields to columns. It fails unless each has one, and the key is among them.
func (t *Table) Layout(fields *records.Fields) (*Layout, error) {
	l := &Layout{table: t}
	for source, name := range fields.Names {
		i, err := t.Fields.Find(name)
		switch {
		case err != nil:
			return nil, err
		case i < 0 && records.Unnamed(name):
		case i < 0:
			return nil, fmt.Errorf("the table %s has no column %q; a `map` says which fields go where.%s", t.name, name, suggest.Hint(name, t.Fields.Names))
		case slices.Contains(l.columns, &t.columns[i]):
			return nil, fmt.Errorf("two fields would fill the column %q of the table %s", t.columns[i].Name, t.name)
		default:
			l.columns = append(l.columns, &t.columns[i])
			l.sources = append(l.sources, source)
		}
	}
	for _, name := range t.key {
		i, _ := t.Fields.Find(name)
		if i < 0 || !slices.Contains(l.columns, &t.columns[i]) {
			return nil, fmt.Errorf("the key %q isn't among the fields for the table %s.%s", name, t.name, suggest.Hint(name, fields.Names))
		}
		l.key = append(l.key, slices.Index(l.columns, &t.columns[i]))
	}
	if len(l.columns) == 0 {
		return nil, errors.New("the record has no fields")
	}
	return l, nil
}

// Row appends a record's values, each read as its column's type. That isn't left to the database,
// which would guess at 01/02/2027, or keep it as text.
func (l *Layout) Row(row Row, r *records.Record, notation records.Notation) (Row, error) {
	start := len(row)
	for i, column := range l.columns {
		cell, err := notation.Read(r.Cells[l.sources[i]], column.Type)
		if err != nil && (column.oid == 0 || !postgresSpecial(cell.Text)) {
			return row[:start], fmt.Errorf("%s: %w", column.Name, err)
		}
		row = append(row, cell)
	}
	for _, i := range l.key {
		if row[start+i].Text == "" {
			return row[:start], fmt.Errorf("%s: it is the key, and is empty", l.columns[i].Name)
		}
	}
	return row, nil
}

// names lists the columns for SQL.
func (l *Layout) names() string {
	names := make([]string, len(l.columns))
	for i := range l.columns {
		names[i] = l.name(i)
	}
	return strings.Join(names, ", ")
}

func (l *Layout) name(i int) string { return l.table.db.dialect.Quote(l.columns[i].Name) }

// changed returns the places of the columns that an update sets: all but the key's, if there are others.
func (l *Layout) changed() (places []int) {
	for i := range l.columns {
		if !slices.Contains(l.key, i) || len(l.key) == len(l.columns) {
			places = append(places, i)
		}
	}
	return places
}

func (l *Layout) bind(s *statement, row Row, i int) *statement {
	return s.bindFor(row[i], l.columns[i])
}

// Row is the values for a Layout's columns.
type Row = []records.Cell
