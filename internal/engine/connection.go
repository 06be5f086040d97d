package engine

import (
	"context"
	"database/sql/driver"
	"errors"

	lru "github.com/hashicorp/golang-lru/v2"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// cachedStatements is above the number of distinct statements that the server runs often.
const cachedStatements = 256

// connector opens SQLite connections that keep their prepared statements. The server prepares
// each statement anew, which costs more than running most of them.
type connector string

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (dsn connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := dsn.Driver().Open(string(dsn))
	if err != nil {
		return nil, err
	}
	statements, err := lru.NewWithEvict(cachedStatements, func(_ string, s statement) { _ = s.Close() })
	return &connection{Conn: conn, statements: statements}, err
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// connection runs statements to their end: they are short, and watching a context costs a
// goroutine for each.
type connection struct {
	driver.Conn
	statements *lru.Cache[string, statement]
}

func (c *connection) prepared(query string) (statement, error) {
	if s, ok := c.statements.Get(query); ok {
		return s, nil
	}
	s, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.statements.Add(query, s.(statement))
	return s.(statement), nil
}

func (c *connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.prepared(query)
	if err != nil {
		return nil, unambiguous(err)
	}
	result, err := s.ExecContext(context.WithoutCancel(ctx), args)
	return result, unambiguous(err)
}

func (c *connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.prepared(query)
	if err != nil {
		return nil, unambiguous(err)
	}
	rows, err := s.QueryContext(context.WithoutCancel(ctx), args)
	return rows, unambiguous(err)
}

func (c *connection) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	_, err := c.ExecContext(ctx, "BEGIN IMMEDIATE", nil)
	return c, err
}

func (c *connection) Commit() error {
	_, err := c.ExecContext(context.Background(), "COMMIT", nil)
	if err != nil {
		_ = c.Rollback() // a failed commit may or may not leave the transaction open
	}
	return err
}

func (c *connection) Rollback() error {
	_, err := c.ExecContext(context.Background(), "ROLLBACK", nil)
	return err
}

// ResetSession and IsValid tell database/sql to keep the connection after a cancelled transaction.
func (*connection) ResetSession(context.Context) error { return nil }
func (*connection) IsValid() bool                      { return true }

func (c *connection) Close() error {
	c.statements.Purge()
	return c.Conn.Close()
}

// unambiguous hides SQLite's code from the server unless it really means a duplicate row. The
// server takes most other codes for that too, such as a full disk, and would report success.
func unambiguous(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff != sqlitelib.SQLITE_CONSTRAINT {
		return errors.New(failure.Error())
	}
	return err
}
