package database

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/core/job"
)

// Class says what to do about an Error.
type Class int

// The classes.
const (
	Lasting   Class = iota // the statement is wrong
	Transient              // the same may work later
	Unkept                 // the statement ran, and its result can't be used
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
