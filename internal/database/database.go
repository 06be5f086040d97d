// Package database reaches PostgreSQL, MySQL and SQLite: it runs statements, streams a query's rows
// and writes rows to a table. Values are always bound, or sent as COPY data, and never become SQL.
package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/records"
	"github.com/undercover/undercover/internal/sqltext"
	"github.com/undercover/undercover/internal/value"
)

const (
	idleConnections = 10
	idleTime        = time.Minute
	// maxResultBytes is the most that Run returns.
	maxResultBytes = 10 << 20
)

// DB is one database. It is safe for concurrent use. It never waits for a free connection, as two
// integrations that each hold one and need another would wait for ever.
type DB struct {
	// Name is the connector's, and begins each error.
	Name    string
	dialect sqltext.Dialect
	pool    pool
	timeout time.Duration
}

type pool interface {
	connect(ctx context.Context) (session, error)
	// explain tells what kind of failure one of its driver's errors is.
	explain(err error) (Class, string)
	close()
}

// session is one connection.
type session interface {
	query(ctx context.Context, s *statement) (cursor, error)
	// describe returns the columns of a query that has no rows.
	describe(ctx context.Context, s *statement) ([]Column, error)
	// exec returns the number of rows that the statement matched.
	exec(ctx context.Context, s *statement) (int, error)
	// release gives the connection back. Unless it is clean it is closed, which ends its transaction.
	release(clean bool)
}

type cursor interface {
	columns() []Column
	// next appends a row's cells, or returns io.EOF.
	next(cells []records.Cell) ([]records.Cell, error)
	close() error
}

// Column is a column of a table or a result.
type Column struct {
	Name string
	Type records.Type
	// native is the database's own name or number for the type.
	native string
	oid    uint32
}

func fieldsOf(columns []Column) *records.Fields {
	fields := &records.Fields{}
	for _, column := range columns {
		fields.Names = append(fields.Names, column.Name)
	}
	return fields
}

// Class says what to do about an Error.
type Class int

// The classes.
const (
	Lasting   Class = iota // the statement is wrong
	Transient              // the same may work later
	BadData                // a row's values are refused, and other rows may do
)

// Error is a failure of a database, or of the way to it.
type Error struct {
	Database string
	Class    Class
	Message  string
}

func (e *Error) Error() string { return e.Database + " " + e.Message }

func badData(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Class == BadData
}

// Open prepares to use a database, and doesn't connect yet. timeout limits connecting, and each
// statement that writes to a Table.
func Open(name, address string, timeout time.Duration) (*DB, error) {
	db := &DB{Name: name, dialect: sqltext.DialectOf(address), timeout: timeout}
	var err error
	switch db.dialect {
	case sqltext.PostgreSQL:
		db.pool, err = openPostgres(address)
	case sqltext.MySQL:
		db.pool, err = openMySQL(address)
	default:
		db.pool, err = openSQLite(address)
	}
	if err != nil {
		// A corrected address heals the jobs that wait for it.
		return nil, &Error{name, Transient, "has an address that can't be used: " + err.Error()}
	}
	return db, nil
}

// Close closes the idle connections now, and the others as they come back.
func (db *DB) Close() { db.pool.close() }

// connect counts every failure as transient, as with a refused password: a person can correct it.
func (db *DB) connect(ctx context.Context) (session, error) {
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	s, err := db.pool.connect(ctx)
	if err != nil {
		_, message := db.pool.explain(err)
		return nil, &Error{db.Name, Transient, "can't be reached: " + message}
	}
	return s, nil
}

func (db *DB) explain(err error) error {
	if _, explained := errors.AsType[*Error](err); err == nil || explained {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &Error{db.Name, Transient, "didn't answer within " + job.Duration(db.timeout).String()}
	}
	class, message := db.pool.explain(err)
	return &Error{db.Name, class, "failed: " + message}
}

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
	var list []*statement
	for _, written := range statements {
		list = append(list, db.sql().written(written))
	}
	if len(list) > 1 {
		list = append(append([]*statement{db.begin()}, list...), db.sql("commit"))
	}
	result.Rows = []any{}
	for _, next := range list {
		if err = db.run(ctx, s, next, &result); err != nil {
			break
		}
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

func (db *DB) collect(c cursor) (_ []any, err error) {
	rows, size := []any{}, 0
	for r := (records.Record{Fields: fieldsOf(c.columns())}); ; {
		if r.Cells, err = c.next(r.Cells[:0]); err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		size += r.Size()
		if size > maxResultBytes {
			return nil, &Error{db.Name, Lasting, fmt.Sprintf("gave more than %d MiB of rows; ask for fewer, or use an integration", maxResultBytes>>20)}
		}
		row := r.Object()
		if row.Len() < len(r.Cells) {
			return nil, &Error{db.Name, Lasting, "gave two columns with one name; tell them apart with `as`"}
		}
		for i, cell := range r.Cells {
			if cell.Kind == records.Binary {
				row.Set(r.Fields.Names[i], value.FromBytes(bytesOf(cell)))
			}
		}
		rows = append(rows, row)
	}
}
