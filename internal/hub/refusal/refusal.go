// Package refusal has the error for a request that the hub turns down, with a reason that each interface words its own way.
package refusal

import (
	"errors"
	"fmt"
)

// Reason says why a request was refused.
type Reason int

// The reasons.
const (
	Unreadable      Reason = iota + 1 // the request is malformed
	Unauthenticated                   // it needs credentials
	Forbidden                         // its caller lacks the role
	NotFound                          // nothing has that name
	Conflict                          // the agent is disabled, or the job's status doesn't allow it
	TooLarge
	Unfit       // the input doesn't fit the agent
	Overloaded  // it may be sent again shortly
	Unavailable // it may be sent again once the store is back
)

// Error is the error for a request that started nothing. Its message is fit for the sender.
type Error struct {
	Reason  Reason
	Message string
}

func (r *Error) Error() string { return r.Message }

// New makes an Error.
func New(reason Reason, format string, args ...any) error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// As returns the refusal in an error, or nil.
func As(err error) *Error {
	refused, _ := errors.AsType[*Error](err)
	return refused
}

// Final reports whether an error is a refusal that trying again won't change.
func Final(err error) bool {
	refused := As(err)
	return refused != nil && refused.Reason != Overloaded && refused.Reason != Unavailable
}
