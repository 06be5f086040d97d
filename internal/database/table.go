package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/records"
	"github.com/undercover/undercover/internal/sqltext"
	"github.com/undercover/undercover/internal/suggest"
)

// Table writes rows to one table, in one transaction.
type Table struct {
	Fields *records.Fields

	db      *DB
	session session
	// name is as the config has it, and quoted is for SQL.
	name, quoted string
	columns      []Column
	key          []string
	// bulk is the quick way to write many rows, and merge one to do so if some may be there already.
	bulk  func(ctx context.Context, l *Layout, rows []Row) error
	merge func(ctx context.Context, l *Layout, rows []Row) error
	// guarded is set while an index would refuse a second row with one key, and hasn't had to.
	guarded bool
	buffer  []byte
}

// Row is the values for a Layout's columns.
type Row = []records.Cell

// Table connects for writing. With a key, a row updates the one that has its key if there is one.
// Call Begin before writing, and Close in the end.
func (db *DB) Table(ctx context.Context, name string, key []string) (*Table, error) {
	s, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	t := &Table{db: db, session: s, name: name, quoted: db.dialect.Table(name), key: key}
	t.bulk, t.merge = t.insert, t.upsertEach
	t.columns, err = t.describe(ctx, t.quoted)
	t.Fields = fieldsOf(t.columns)
	if err == nil && db.dialect == sqltext.PostgreSQL {
		err = t.usePostgres(ctx)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Begin starts the transaction.
func (t *Table) Begin(ctx context.Context) error {
	_, err := t.exec(ctx, t.db.begin())
	if err == nil && t.db.dialect == sqltext.PostgreSQL {
		_, err = t.exec(ctx, t.db.sql("set constraints all immediate")) // so that a failure can be traced to its row
	}
	return err
}

// Commit ends the transaction, and closes the table.
func (t *Table) Commit(ctx context.Context) error {
	_, err := t.exec(ctx, t.db.sql("commit"))
	t.session.release(err == nil)
	t.session = nil
	return err
}

// Close drops whatever hasn't been committed.
func (t *Table) Close() {
	if t.session != nil {
		t.session.release(false)
		t.session = nil
	}
}

// timed runs one statement's work within the time limit.
func (t *Table) timed(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, t.db.timeout)
	defer cancel()
	return t.db.explain(work(ctx))
}

func (t *Table) exec(ctx context.Context, s *statement) (matched int, err error) {
	err = t.timed(ctx, func(ctx context.Context) (err error) {
		matched, err = t.session.exec(ctx, s)
		return err
	})
	return matched, err
}

func (t *Table) describe(ctx context.Context, quoted string) (columns []Column, err error) {
	err = t.timed(ctx, func(ctx context.Context) (err error) {
		columns, err = t.session.describe(ctx, t.db.sql("select * from ", quoted, " where false"))
		return err
	})
	return columns, err
}

// single returns the text of a query's one value.
func (t *Table) single(ctx context.Context, s *statement) (text string, err error) {
	err = t.timed(ctx, func(ctx context.Context) error {
		c, err := t.session.query(ctx, s)
		if err != nil {
			return err
		}
		cells, err := c.next(nil)
		if err == nil {
			text = cells[0].Text
		}
		return errors.Join(err, c.close())
	})
	return text, err
}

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
	if s.dialect == sqltext.MySQL {
		return s.bindMySQL(row[i], l.columns[i])
	}
	return s.bind(row[i])
}
