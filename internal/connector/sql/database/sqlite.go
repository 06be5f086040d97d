package database

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/undercover/undercover/internal/data/records"
)

type sqlitePool struct{ standardPool }

func openSQLite(address string) (pool, error) {
	path := (&url.URL{Path: filepath.ToSlash(strings.TrimPrefix(address, "sqlite:"))}).EscapedPath()
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)")
	if err != nil {
		return nil, err
	}
	return sqlitePool{newStandardPool(db, sqliteType)}, nil
}

func (p sqlitePool) connect(ctx context.Context) (session, error) {
	s, err := p.session(ctx)
	return sqliteSession{s}, err
}

var (
	sqliteTransient = []int{
		sqlitelib.SQLITE_BUSY, sqlitelib.SQLITE_LOCKED, sqlitelib.SQLITE_FULL, sqlitelib.SQLITE_IOERR,
		sqlitelib.SQLITE_CANTOPEN, sqlitelib.SQLITE_INTERRUPT, sqlitelib.SQLITE_NOMEM,
	}
	sqliteBadData = []int{sqlitelib.SQLITE_CONSTRAINT, sqlitelib.SQLITE_MISMATCH, sqlitelib.SQLITE_TOOBIG}
)

func (sqlitePool) explain(err error) (Class, string) {
	code := 0
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code = e.Code() & 0xff // the rest tells kinds of one code apart
	}
	switch {
	case slices.Contains(sqliteTransient, code):
		return Transient, err.Error()
	case slices.Contains(sqliteBadData, code):
		return BadData, err.Error()
	}
	return Lasting, err.Error()
}

// sqliteType goes by the words in a declared type, as SQLite itself does.
func sqliteType(declared string) records.Type {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
	}
	switch {
	case has("INT"):
		return records.Integer
	case has("CHAR", "CLOB", "TEXT"):
		return records.String
	case has("BLOB"):
		return records.Bytes
	case has("REAL", "FLOAT", "DOUBLE", "NUMERIC", "DECIMAL"):
		return records.Decimal
	case has("BOOL"):
		return records.Boolean
	case has("DATETIME", "TIMESTAMP"):
		return records.AnyDate
	case has("DATE"):
		return records.Day
	}
	return records.Untyped
}

type sqliteSession struct{ *standardSession }

// query reads from a temporary copy of the result. An open cursor on the database itself would
// keep every writer out, and the driver would rewrite the text in columns that are declared as dates.
func (s sqliteSession) query(ctx context.Context, st *statement) (cursor, error) {
	if st.dialect.Outline(st.String()).Verb() != "select" {
		return s.standardSession.query(ctx, st)
	}
	copying := &statement{dialect: st.dialect, args: st.args}
	if _, err := s.exec(ctx, copying.add("create temp table undercover_rows as ", st.String())); err != nil {
		return nil, err
	}
	c, err := s.standardSession.query(ctx, &statement{text: []byte("select * from temp.undercover_rows")})
	if err != nil {
		return nil, err
	}
	for i := range c.columns() {
		c.columns()[i].Type = records.Untyped // any column may hold any type
	}
	return sqliteCursor{c, func() error {
		_, err := s.conn.ExecContext(ctx, "drop table temp.undercover_rows")
		return err
	}}, nil
}

type sqliteCursor struct {
	cursor
	drop func() error
}

func (c sqliteCursor) close() error { return errors.Join(c.cursor.close(), c.drop()) }
