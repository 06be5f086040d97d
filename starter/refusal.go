package starter

import "fmt"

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

// Refusal is the error for a request that started nothing. Its message is fit for the sender.
type Refusal struct {
	Reason  Reason
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a Refusal.
func Refuse(reason Reason, format string, args ...any) error {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
