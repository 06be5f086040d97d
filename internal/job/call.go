package job

import "github.com/undercover/undercover/internal/value"

// Call is a request to a connector, with its expressions evaluated. It holds nothing of the
// connector's own, which is read at each attempt.
type Call struct {
	Connector string `json:"connector"`
	// Key is the same on every attempt.
	Key    string `json:"key"`
	Method string `json:"method,omitzero"`
	// Path is escaped, and may end in a query.
	Path    string            `json:"path,omitzero"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    value.Doc         `json:"body,omitzero"`
	// BodyType is the content type of a body that is text or bytes, unless a header gives one.
	BodyType string `json:"body_type,omitzero"`
	// Accept lists statuses that count as success beside 2xx.
	Accept  []int    `json:"accept,omitempty"`
	Timeout Duration `json:"timeout,omitzero"`

	SQL  *SQLCall  `json:"sql,omitzero"`
	AMQP *AMQPCall `json:"amqp,omitzero"`
}
