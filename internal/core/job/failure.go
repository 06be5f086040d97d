package job

import (
	"cmp"
	"errors"

	"github.com/undercover/undercover/internal/data/value"
)

// Failure is why a step failed. It holds no secrets.
type Failure struct {
	Message string `json:"message"`
	Step    string `json:"step,omitzero"`
	// Cause is empty for a fault of the config or the hub, which on_error doesn't cover.
	Cause Cause `json:"cause,omitzero"`
	// Status and Body are from the response, if there was one.
	Status int       `json:"status,omitzero"`
	Body   value.Doc `json:"body,omitzero"`
}

func (f *Failure) Error() string { return f.Message }

// Cause says what kind of failure a step had.
type Cause string

// The causes.
const (
	Refused     Cause = "refused"     // the outside answered no
	TimedOut    Cause = "timeout"     // no answer or message came in time
	Unreachable Cause = "unreachable" // the connection couldn't be made, or was lost
	Erred       Cause = "error"       // a set or a script failed
)

// Fail gives an error a cause, unless it is nil or has one.
func Fail(cause Cause, err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Cause = cmp.Or(failure.Cause, cause)
	} else if err != nil {
		return &Failure{Message: err.Error(), Cause: cause}
	}
	return err
}
