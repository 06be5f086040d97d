package engine

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// cachedStatements is above the number of distinct statements that the server runs often.
const cachedStatements = 256

// connection is a real SQLite connection, which one session at a time may use. It keeps its
// prepared statements: the server prepares each anew, which costs more than running most of them.
type connection struct {
	sync.Mutex
	conn       driver.Conn
	statements *lru.Cache[string, statement]
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func connect(dsn string) (*connection, error) {
	conn, err := new(sqlite.Driver).Open(dsn)
	if err != nil {
		return nil, err
	}
	statements, err := lru.NewWithEvict(cachedStatements, func(_ string, s statement) { _ = s.Close() })
	return &connection{conn: conn, statements: statements}, err
}

var errClosed = errors.New("the database is closed")

func (c *connection) prepared(query string) (statement, error) {
	if s, ok := c.statements.Get(query); ok {
		return s, nil
	}
	if c.conn == nil {
		return nil, errClosed
	}
	// SQLite plans a statement again each time that its limit is bound, unless that is an expression.
	s, err := c.conn.Prepare(strings.ReplaceAll(query, "LIMIT ?", "LIMIT 0+?"))
	if err != nil {
		return nil, unambiguous(err)
	}
	c.statements.Add(query, s.(statement))
	return s.(statement), nil
}

// exec and query run a statement to its end: they are short, and watching a context would cost a
// goroutine for each.
func (c *connection) exec(query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.prepared(query)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(context.Background(), args)
	return result, unambiguous(err)
}

func (c *connection) query(query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(context.Background(), args)
	return rows, unambiguous(err)
}

func (c *connection) close() error {
	c.Lock()
	defer c.Unlock()
	conn := c.conn
	if conn == nil {
		return nil
	}
	c.statements.Purge()
	c.conn = nil
	return conn.Close()
}

// unambiguous hides SQLite's code from the server unless it really means a duplicate row. The
// server takes most other codes for that too, such as a full disk, and would report success.
func unambiguous(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff != sqlitelib.SQLITE_CONSTRAINT {
		return errors.New(failure.Error())
	}
	return err
}
