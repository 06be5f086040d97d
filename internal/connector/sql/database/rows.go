package database

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
	"github.com/undercover/undercover/internal/data/suggest"
)

// Selection is the rows that an integration reads.
type Selection struct {
	// Query is the statement, or nil for the whole of Table.
	Query *job.Statement
	Table string
	// Key names a column. The rows come in its order, unless the query has an order of its own.
	Key string
	// IDs leaves only the rows with these keys, unless it is nil.
	IDs []any
	// After leaves out the keys up to this one, unless it is Null. It needs the key's order.
	After records.Cell
}

// Rows is an open query. It is a records.Reader.
type Rows struct {
	Fields *records.Fields
	// Ordered is set if the rows come in the order of the key, with those that have none at one end.
	Ordered bool

	db      *DB
	session session
	cursor  cursor
	cancel  context.CancelFunc
	cells   []records.Cell
	ended   bool
}

// Select starts a query. It holds a connection until ctx ends or Close is called.
func (db *DB) Select(ctx context.Context, selection Selection) (*Rows, error) {
	s, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	r := &Rows{db: db, session: s}
	ctx, r.cancel = context.WithCancel(ctx)
	query, err := r.statement(ctx, selection)
	if err == nil {
		r.cursor, err = s.query(ctx, query)
	}
	if err == nil && len(r.cursor.columns()) == 0 {
		_, err = r.cursor.next(nil) // which has PostgreSQL's error
	}
	if err != nil {
		r.Close()
		return nil, db.explain(err)
	}
	r.Fields = fieldsOf(r.cursor.columns())
	return r, nil
}

func (r *Rows) statement(ctx context.Context, selection Selection) (*statement, error) {
	db, written := r.db, selection.Query
	if written == nil {
		written = &job.Statement{Text: []string{"select * from " + db.dialect.Table(selection.Table)}}
	}
	plain := db.sql().written(ctx, r.session, *written)
	outline := db.dialect.Outline(plain.String())
	r.Ordered = selection.Key != "" && (!outline.Has("order by") || outline.OrderedBy(selection.Key))
	if !r.Ordered && selection.IDs == nil {
		return plain, nil
	}
	wrapped := func() *statement {
		s := &statement{dialect: db.dialect, args: slices.Clone(plain.args)}
		s.add("select * from (", plain.String())
		if db.dialect == sqltext.MySQL && !r.Ordered && !outline.Has("limit") {
			s.add(" limit 18446744073709551615") // without a limit, it drops the order of a query inside another
		}
		return s.add(") q where true")
	}
	column, err := r.column(ctx, wrapped().add(" and false"), selection.Key)
	if err != nil {
		return nil, err
	}
	s, key := wrapped(), db.dialect.Quote(column.Name)
	bind := func(c records.Cell) *statement { return s.bindFor(c, column) }
	if selection.IDs != nil {
		s.add(" and ", key).among(selection.IDs, false, bind).add(")")
	}
	if selection.After.Kind != records.Null {
		s.add(" and (", key, " > ")
		bind(selection.After)
		if db.dialect == sqltext.PostgreSQL {
			s.add(" or ", key, " is null") // which it sorts last, and the others first
		}
		s.add(")")
	}
	if r.Ordered {
		s.add(" order by ", key)
	}
	return s, nil
}

// column returns a column of a query.
func (r *Rows) column(ctx context.Context, empty *statement, name string) (*Column, error) {
	columns, err := r.session.describe(ctx, empty)
	if err != nil {
		return nil, err
	}
	fields := fieldsOf(columns)
	i, err := fields.Find(name)
	if i < 0 {
		if err == nil {
			err = fmt.Errorf("%q isn't among them.%s", name, suggest.Hint(name, fields.Names))
		}
		return nil, &Error{r.db.Name, Lasting, "must give the key as one of the query's columns, and " + err.Error()}
	}
	return &columns[i], nil
}

// Next implements records.Reader.
func (r *Rows) Next() (_ records.Record, err error) {
	r.cells, err = r.cursor.next(r.cells[:0])
	r.ended = err == io.EOF //nolint:errorlint // A wrapped EOF is a lost connection.
	if !r.ended {
		err = r.db.explain(err)
	}
	return records.Record{Fields: r.Fields, Cells: r.cells}, err
}

// Close ends the query, without reading the rest of its rows.
func (r *Rows) Close() {
	if !r.ended {
		r.cancel()
	}
	clean := r.cursor != nil && r.cursor.close() == nil && r.ended
	r.session.release(clean)
	r.cancel()
}
