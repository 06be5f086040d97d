package database

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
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
