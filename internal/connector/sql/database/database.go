// Package database reaches PostgreSQL, MySQL and SQLite: it runs statements, streams a query's rows
// and writes rows to a table. Values are always bound, or sent as COPY data, and never become SQL.
package database

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
)

const (
	idleConnections = 10
	idleTime        = time.Minute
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
