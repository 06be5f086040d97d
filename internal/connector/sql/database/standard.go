package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// standardPool is what MySQL and SQLite have in common: they are reached through database/sql.
type standardPool struct {
	db *sql.DB
	// typeOf reads the database's name for a type.
	typeOf func(native string) records.Type
}

func newStandardPool(db *sql.DB, typeOf func(string) records.Type) standardPool {
	db.SetMaxIdleConns(idleConnections)
	db.SetConnMaxIdleTime(idleTime)
	return standardPool{db, typeOf}
}

func (p standardPool) close() { _ = p.db.Close() } // nothing can be done about a connection that won't close

func (p standardPool) session(ctx context.Context) (*standardSession, error) {
	conn, err := p.db.Conn(ctx)
	return &standardSession{standardPool: p, conn: conn, prepared: map[string]*sql.Stmt{}}, err
}

type standardSession struct {
	standardPool
	conn *sql.Conn
	// prepared spares a round trip for each row that is written by itself.
	prepared map[string]*sql.Stmt
}

const mostPrepared = 16

func (s *standardSession) release(clean bool) {
	s.forget()
	if !clean {
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) // this is how a connection is kept out of the pool
	}
	_ = s.conn.Close()
}

func (s *standardSession) forget() {
	for _, prepared := range s.prepared {
		_ = prepared.Close()
	}
	clear(s.prepared)
}

func (s *standardSession) exec(ctx context.Context, st *statement) (int, error) {
	result, err := s.execute(ctx, st)
	if err != nil {
		return 0, err
	}
	affected, err := result.RowsAffected()
	return int(affected), err
}

func (s *standardSession) execute(ctx context.Context, st *statement) (_ sql.Result, err error) {
	if len(st.args) == 0 {
		return s.conn.ExecContext(ctx, st.String())
	}
	prepared := s.prepared[string(st.text)]
	if prepared == nil {
		if len(s.prepared) == mostPrepared {
			s.forget()
		}
		prepared, err = s.conn.PrepareContext(ctx, st.String())
		if err != nil {
			return nil, err
		}
		s.prepared[st.String()] = prepared
	}
	return prepared.ExecContext(ctx, arguments(st)...)
}

// arguments leaves a number as text unless Go's own would keep its digits.
func arguments(st *statement) []any {
	args := make([]any, len(st.args))
	for i, cell := range st.args {
		switch cell.Kind {
		case records.Null:
		case records.Binary:
			args[i] = bytesOf(cell)
		case records.Bool:
			args[i] = cell.Text == "true"
		case records.Number:
			if n, err := strconv.ParseInt(cell.Text, 10, 64); err == nil {
				args[i] = n
			} else {
				args[i] = cell.Value() // a value.Number is bound as the string that it is
			}
		default:
			args[i] = cell.Text
		}
	}
	return args
}

func (s *standardSession) query(ctx context.Context, st *statement) (cursor, error) {
	rows, err := s.conn.QueryContext(ctx, st.String(), arguments(st)...)
	if err != nil {
		return nil, err
	}
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	c := &standardCursor{rows: rows, values: make([]any, len(types))}
	for i, t := range types {
		native := t.DatabaseTypeName()
		c.described = append(c.described, Column{Name: t.Name(), Type: s.typeOf(native), native: native})
		c.targets = append(c.targets, &c.values[i])
	}
	return c, nil
}

func (s *standardSession) describe(ctx context.Context, st *statement) ([]Column, error) {
	c, err := s.query(ctx, st)
	if err != nil {
		return nil, err
	}
	return c.columns(), c.close()
}

type standardCursor struct {
	rows            *sql.Rows
	described       []Column
	values, targets []any
}

func (c *standardCursor) columns() []Column { return c.described }

func (c *standardCursor) close() error { return c.rows.Close() }

func (c *standardCursor) next(cells []records.Cell) ([]records.Cell, error) {
	if !c.rows.Next() {
		if err := c.rows.Err(); err != nil {
			return cells, errors.Join(err) // so that it can't be the bare io.EOF
		}
		return cells, io.EOF
	}
	if err := c.rows.Scan(c.targets...); err != nil {
		return cells, err
	}
	for i, v := range c.values {
		cells = append(cells, c.described[i].cell(v))
	}
	return cells, nil
}

// cell takes a value as one of the drivers gives it.
func (c *Column) cell(v any) records.Cell {
	switch v := v.(type) {
	case int64:
		return records.Cell{Kind: records.Number, Text: strconv.FormatInt(v, 10)}
	case uint64:
		return records.Cell{Kind: records.Number, Text: strconv.FormatUint(v, 10)}
	case float32:
		return records.Cell{Kind: records.Number, Text: strconv.FormatFloat(float64(v), 'f', -1, 32)}
	case float64:
		if math.IsInf(v, 0) {
			return records.CellOf(strconv.FormatFloat(v, 'f', -1, 64))
		}
	case time.Time:
		return records.Cell{Kind: records.Date, Text: strings.TrimSuffix(v.Format(time.RFC3339Nano), "T00:00:00Z")}
	case string:
		return records.CellOf(value.FromBytes([]byte(v)))
	case []byte:
		return c.mysqlCell(v)
	}
	return records.CellOf(v)
}
