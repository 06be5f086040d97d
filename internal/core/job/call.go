package job

import "github.com/undercover/undercover/internal/data/value"

// Call is a request to a connector, with its expressions evaluated. It holds nothing of the
// connector's own, which is read at each attempt.
type Call struct {
	Connector string `json:"connector"`
	// Key is the same on every attempt.
	Key    string `json:"key,omitzero"`
	Method string `json:"method,omitzero"`
	// Path is escaped, and may end in a query.
	Path    string            `json:"path,omitzero"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    value.Doc         `json:"body,omitzero"`
	// BodyType is the content type of a body that is text or bytes, unless a header gives one.
	BodyType string `json:"body_type,omitzero"`
	Format   Format `json:"format,omitzero"`
	// Accept lists statuses that count as success beside 2xx, or a command's exit codes beside 0.
	Accept  []int    `json:"accept,omitempty"`
	Timeout Duration `json:"timeout,omitzero"`

	// Caught is set if the job goes on when the call fails.
	Caught bool `json:"-"`
	// Unanswered is set if an earlier attempt got no answer.
	Unanswered bool `json:"-"`
	// Unread is set if the job keeps nothing of a good answer but its status.
	Unread bool `json:"-"`

	// Args follow a command's own.
	Args []string `json:"args,omitempty"`
	// Parts has what is particular to the kind of connector, under the kind's name.
	Parts map[string]value.Doc `json:",embed"` //nolint:staticcheck // it doesn't know this option of the JSON library
}

// SetPart gives a call what is particular to a kind of connector.
func (c *Call) SetPart(kind string, part any) { c.Parts = map[string]value.Doc{kind: Marshal(part)} }

// PartOf returns what SetPart gave a call, or nil if it was made for another kind.
func PartOf[T any](call Call, kind string) *T {
	var part T
	if stored := call.Parts[kind]; stored == nil || Unmarshal(stored, &part) != nil {
		return nil
	}
	return &part
}

// Format says how a body is written. Without one, text and bytes go as they are, and the rest as JSON.
type Format string

// The formats.
const (
	JSONFormat Format = "json"
	FormFormat Format = "form"
	XMLFormat  Format = "xml"
	RawFormat  Format = "raw"
)

// QueuedCall is a call that becomes a job of its own when the job that made it commits.
type QueuedCall struct {
	Call Call `json:"call"`
	// Queue is empty for that of the calling job.
	Queue string `json:"queue,omitzero"`
	Lane  string `json:"lane,omitzero"`
	Drop  Drop   `json:"drop,omitzero"`
}

// Drop says which ends of a queued call remove its job.
type Drop struct {
	Done   bool `json:"done,omitzero"`
	Broken bool `json:"broken,omitzero"`
}

// OutboxScope keeps the keys of queued calls apart from senders' keys.
const OutboxScope = "outbox"

// JobID is the id that the call's job will have, however often it is committed.
func (q *QueuedCall) JobID() string { return KeyedID(q.Call.Connector, OutboxScope, q.Call.Key) }
