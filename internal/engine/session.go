package engine

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
)

// session is what the server takes for a connection. Sessions take turns on the real one, and wait
// for the disk only after their turn, so that many commits share one sync.
type session struct {
	*database
	inTransaction bool
	// promised is set once the transaction has a write that someone will be told of.
	promised bool
}

// unpromised are the writes that needn't be on disk before they return. A workflow's new history means nothing until its
// state is written, later in the same log, and that write syncs both. It is the same with a key. A timer that comes back does nothing.
var unpromised = []string{"INTO history_node", "INTO history_tree", keysTable, "DELETE FROM timer_tasks"}

func promises(query string) bool {
	head := query[:min(len(query), 32)]
	return !slices.ContainsFunc(unpromised, func(write string) bool { return strings.Contains(head, write) })
}

func (s *session) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if s.inTransaction {
		s.promised = s.promised || promises(query)
		return s.writer.exec(query, args)
	}
	s.writer.Lock()
	result, err := s.writer.exec(query, args)
	s.writer.Unlock()
	if err == nil && promises(query) {
		err = s.log.sync()
	}
	return result, err
}

func (s *session) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if s.inTransaction {
		return s.writer.query(query, args)
	}
	s.reader.Lock()
	rows, err := s.reader.query(query, args)
	if err != nil {
		s.reader.Unlock()
		return nil, err
	}
	return &heldRows{Rows: rows, release: s.reader.Unlock}, nil
}

// heldRows keep their connection until they are closed.
type heldRows struct {
	driver.Rows
	release func()
}

func (r *heldRows) Close() error {
	defer r.release()
	return r.Rows.Close()
}

func (s *session) Begin() (driver.Tx, error) {
	s.writer.Lock()
	if _, err := s.writer.exec("BEGIN IMMEDIATE", nil); err != nil {
		s.writer.Unlock()
		return nil, err
	}
	s.inTransaction, s.promised = true, false
	return s, nil
}

func (s *session) Commit() error {
	if _, err := s.writer.exec("COMMIT", nil); err != nil {
		_ = s.Rollback() // a failed commit may or may not leave the transaction open
		return err
	}
	s.inTransaction = false
	s.writer.Unlock()
	if !s.promised {
		return nil
	}
	return s.log.sync()
}

func (s *session) Rollback() error {
	defer s.writer.Unlock()
	s.inTransaction = false
	_, err := s.writer.exec("ROLLBACK", nil)
	return err
}

func (*session) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*session) Close() error                        { return nil }

// ResetSession and IsValid tell database/sql to keep the session after a cancelled transaction.
func (*session) ResetSession(context.Context) error { return nil }
func (*session) IsValid() bool                      { return true }
