package database

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
	"github.com/undercover/undercover/internal/data/value"
)

var listBefore = regexp.MustCompile(`(?i)\b(not\s+)?in\s*\(\s*$`)

// writer makes a statement of one from a config. Only PostgreSQL tells the type that a value's place
// calls for, so for the others it goes by the text around the value.
type writer struct {
	*statement
	reading *sqltext.Reading
	// columns returns those of the statement's tables.
	columns func() []Column
}

// written adds a statement from a config. A list that stands alone after `in` gives its items.
func (s *statement) written(ctx context.Context, on session, w job.Statement) *statement {
	values := make([]any, len(w.Values))
	for i, stored := range w.Values {
		values[i] = stored.Value()
	}
	wr := &writer{statement: s, reading: s.dialect.Read(w.Text, func(i int) bool { return numeric(values[i]) })}
	wr.columns = sync.OnceValue(func() (all []Column) {
		for _, table := range wr.reading.Tables() {
			// What only looks like a table has no columns, and the statement itself meets any real fault.
			columns, _ := on.describe(ctx, (&statement{dialect: s.dialect}).add("select * from ", table, " where false"))
			all = append(all, columns...)
		}
		return all
	})
	for i, v := range values {
		bind := func(c records.Cell) *statement { return wr.bindAt(wr.reading.Place(i), c) }
		list, isList := v.([]any)
		if in := listBefore.FindStringSubmatch(w.Text[i]); isList && in != nil && strings.HasPrefix(strings.TrimSpace(w.Text[i+1]), ")") {
			s.add(strings.TrimSuffix(w.Text[i], in[0])).among(list, in[1] != "", bind)
		} else {
			s.add(w.Text[i])
			bind(records.CellOf(v))
		}
	}
	return s.add(s.dialect.Trim(w.Text[len(values)]))
}

// numeric reports whether a value is a number, or a list of nothing else.
func numeric(v any) bool {
	if list, isList := v.([]any); isList {
		return !slices.ContainsFunc(list, func(item any) bool { return !numeric(item) })
	}
	_, isNumber := value.Decimal(v)
	return isNumber
}

func (w *writer) bindAt(place sqltext.Place, c records.Cell) *statement {
	compared := place.Use == sqltext.Matched || place.Use == sqltext.Ranged
	switch {
	case w.dialect == sqltext.MySQL && c.Kind == records.Number && !compared:
		return w.bindMySQLNumber(c)
	case w.dialect == sqltext.MySQL && beyondFloat(c):
		return w.bindFor(c, cmp.Or(w.columnAt(place), &Column{Type: records.Decimal}))
	case w.dialect == sqltext.MySQL && c.Kind == records.Text && hasZone(c.Text):
		return w.bindTime(place, c)
	case w.dialect == sqltext.SQLite && c.Kind == records.Number && place.Use != sqltext.Stored && (place.Use != sqltext.Matched || place.Column == ""):
		// One such as 19.90 is bound as text, which only a column turns into a number.
		return w.add("(").bind(c).add(" + 0)")
	}
	return w.bind(c)
}

func hasZone(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}

// bindTime binds text that is a time with a zone, which MariaDB can't read. Where no time is called for, it stays as it is.
func (w *writer) bindTime(place sqltext.Place, c records.Cell) *statement {
	column := w.columnAt(place)
	if column == nil && (place.Use == sqltext.Timed || place.Use == sqltext.Ranged && place.Column == "") {
		column = &Column{Type: records.AnyDate} // in the session's zone, as now() is
	}
	if column == nil || !slices.Contains([]records.Type{records.AnyDate, records.LocalTime, records.Day}, column.Type) {
		return w.bind(c)
	}
	read, _ := records.Notation{}.Read(c, column.Type) // hasZone has read it
	return w.bindFor(read, column)
}

func (w *writer) columnAt(place sqltext.Place) *Column {
	if place.Column == "" && place.Position == 0 {
		return nil
	}
	for i, column := range w.columns() {
		if i+1 == place.Position || strings.EqualFold(column.Name, place.Column) {
			return &column
		}
	}
	return nil
}
