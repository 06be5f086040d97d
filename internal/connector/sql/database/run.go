package database

import (
	"context"
	"fmt"
	"io"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
	"github.com/undercover/undercover/internal/data/value"
)

// maxResultBytes is the most that Run returns.
const maxResultBytes = 10 << 20

// Result is what some statements gave.
type Result struct {
	// Rows are those of the last statement that returns any columns, as objects.
	Rows []any
	// Affected counts the rows that they inserted, updated or deleted.
	Affected int
}

// Run runs statements, in one transaction if there are several.
func (db *DB) Run(ctx context.Context, statements []job.Statement) (result Result, err error) {
	s, err := db.connect(ctx)
	if err != nil {
		return result, err
	}
	defer func() { s.release(err == nil) }()
	result.Rows = []any{}
	several := len(statements) > 1
	if several {
		_, err = s.exec(ctx, db.begin())
	}
	for _, written := range statements {
		if err == nil {
			err = db.run(ctx, s, db.sql().written(ctx, s, written), &result)
		}
	}
	if several && err == nil {
		_, err = s.exec(ctx, db.sql("commit"))
	}
	return result, db.explain(err)
}

func (db *DB) begin() *statement {
	if db.dialect == sqltext.SQLite {
		return db.sql("begin immediate") // a later wait for the lock would fail at once
	}
	return db.sql("begin")
}

func (db *DB) run(ctx context.Context, s session, next *statement, result *Result) error {
	outline := db.dialect.Outline(next.String())
	if outline.Changes() && !outline.Has("returning") {
		affected, err := s.exec(ctx, next)
		result.Affected += affected
		return err
	}
	// Closing a cursor reads the rest of its rows, unless its context has ended.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := s.query(ctx, next)
	if err != nil {
		return err
	}
	rows, err := db.collect(c)
	if err != nil {
		cancel()
		_ = c.close() // it can only repeat the error
		return err
	}
	if len(c.columns()) > 0 {
		result.Rows = rows
	}
	if outline.Changes() {
		result.Affected += len(rows)
	}
	return c.close()
}

func (db *DB) collect(c cursor) ([]any, error) {
	rows, size := []any{}, 0
	r := records.Record{Fields: fieldsOf(c.columns())}
	for {
		cells, err := c.next(r.Cells[:0])
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		r.Cells = cells
		size += r.Size()
		if size > maxResultBytes {
			return nil, &Error{db.Name, Unkept, fmt.Sprintf("gave more than %d MiB of rows; ask for fewer, or use an integration", maxResultBytes>>20)}
		}
		row := r.Object()
		if row.Len() < len(r.Cells) {
			return nil, &Error{db.Name, Unkept, "gave two columns with one name; tell them apart with `as`"}
		}
		for i, cell := range r.Cells {
			if cell.Kind == records.Binary {
				row.Set(r.Fields.Names[i], value.FromBytes(bytesOf(cell)))
			}
		}
		rows = append(rows, row)
	}
}
