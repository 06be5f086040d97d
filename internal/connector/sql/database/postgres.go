package database

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/undercover/undercover/internal/data/records"
)

// postgresPool uses pgx without database/sql, for COPY and for values as the server's own text.
type postgresPool struct{ *pgxpool.Pool }

func openPostgres(address string) (pool, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The error around the cause would repeat the address.
		return nil, cmp.Or(errors.Unwrap(err), errors.New("one of its parameters is wrong"))
	}
	config.MaxConns, config.MaxConnIdleTime = math.MaxInt16, idleTime
	settings := config.ConnConfig.RuntimeParams
	settings["datestyle"], settings["client_encoding"] = "ISO", "UTF8"
	settings["application_name"] = cmp.Or(settings["application_name"], "undercover")
	p, err := pgxpool.NewWithConfig(context.Background(), config)
	return postgresPool{p}, err
}

// close doesn't wait, as Close does, for the connections in use.
func (p postgresPool) close() { go p.Close() }

func (p postgresPool) connect(ctx context.Context) (session, error) {
	conn, err := p.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &postgresSession{conn.Conn().PgConn(), conn}, nil
}

// The starts of SQLSTATE codes, by class.
var (
	postgresTransient = []string{"08", "40", "53", "55P03", "55006", "57014", "57P", "58", "25006", "25P03", "25P04"}
	postgresBadData   = []string{"22", "23", "44", "54000", "P0"}
)

func (postgresPool) explain(err error) (Class, string) {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return Transient, strings.Join(strings.Fields(err.Error()), " ")
	}
	message := strings.TrimSuffix(e.Message+". "+e.Detail, ". ") + " (" + e.Code + ")"
	begins := func(start string) bool { return strings.HasPrefix(e.Code, start) }
	switch {
	case slices.ContainsFunc(postgresTransient, begins):
		return Transient, message
	case slices.ContainsFunc(postgresBadData, begins):
		return BadData, message
	}
	return Lasting, message
}

type postgresSession struct {
	conn   *pgconn.PgConn
	pooled *pgxpool.Conn
}

func (s *postgresSession) release(clean bool) {
	if !clean {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.conn.Close(ctx) // the socket closes either way
	}
	s.pooled.Release()
}

// send lets the server say what type each argument has, and then sends them as text of that type.
func (s *postgresSession) send(ctx context.Context, st *statement) (*pgconn.ResultReader, error) {
	args, oids := make([][]byte, len(st.args)), []uint32(nil)
	if len(args) > 0 {
		description, err := s.conn.Prepare(ctx, "", st.String(), nil)
		if err != nil {
			return nil, err
		}
		oids = description.ParamOIDs
	}
	for i, cell := range st.args[:min(len(args), len(oids))] {
		if cell.Kind != records.Null {
			args[i] = append([]byte{}, postgresText(cell, oids[i])...)
		}
	}
	return s.conn.ExecParams(ctx, st.String(), args, oids, nil, nil), nil
}

func (s *postgresSession) exec(ctx context.Context, st *statement) (int, error) {
	result, err := s.send(ctx, st)
	if err != nil {
		return 0, err
	}
	tag, err := result.Close()
	return int(tag.RowsAffected()), err
}

func (s *postgresSession) query(ctx context.Context, st *statement) (cursor, error) {
	result, err := s.send(ctx, st)
	if err != nil {
		return nil, err
	}
	return &postgresCursor{result: result, described: postgresColumns(result.FieldDescriptions())}, nil
}

func (s *postgresSession) describe(ctx context.Context, st *statement) ([]Column, error) {
	description, err := s.conn.Prepare(ctx, "", st.String(), nil)
	if err != nil {
		return nil, err
	}
	return postgresColumns(description.Fields), nil
}

type postgresCursor struct {
	result    *pgconn.ResultReader
	described []Column
	// text and ends are a row's cells in one piece, which makes one allocation of many.
	text []byte
	ends []int
}

func (c *postgresCursor) columns() []Column { return c.described }

func (c *postgresCursor) close() error {
	_, err := c.result.Close()
	return err
}

func (c *postgresCursor) next(cells []records.Cell) ([]records.Cell, error) {
	if !c.result.NextRow() {
		if err := c.close(); err != nil {
			return cells, errors.Join(err) // so that it can't be the bare io.EOF
		}
		return cells, io.EOF
	}
	first := len(cells)
	c.text, c.ends = c.text[:0], c.ends[:0]
	for i, raw := range c.result.Values() {
		var kind records.Kind
		if raw != nil {
			kind, c.text = appendPostgres(c.text, raw, c.described[i].oid)
		}
		cells = append(cells, records.Cell{Kind: kind})
		c.ends = append(c.ends, len(c.text))
	}
	text, start := string(c.text), 0
	for i, end := range c.ends {
		cells[first+i].Text = text[start:end]
		start = end
	}
	return cells, nil
}
