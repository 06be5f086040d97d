package job

import (
	"bytes"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/undercover/undercover/internal/data/value"
)

// MaxEventBytes is the most that an event's body may hold.
const MaxEventBytes = 10 << 20

// Event is something that arrived, in whatever format. It holds no credentials.
type Event struct {
	Time   time.Time `json:"time"`
	Caller string    `json:"caller,omitzero"`
	Method string    `json:"method,omitzero"`
	Path   string    `json:"path,omitzero"`
	// Query is as it was sent, still encoded.
	Query string `json:"query,omitzero"`
	// Headers have their names in lower case.
	Headers map[string]string `json:"headers,omitempty"`
	Raw     Raw               `json:"raw,omitzero"`
	// Body is absent when reading Raw by its content type gives it.
	Body value.Doc `json:"body,omitzero"`
	// Fields are further fields of `event` that a format adds.
	Fields map[string]string `json:"fields,omitempty"`
}

// FormatFields are the names that an event's Fields may have.
var FormatFields = []string{"type", "verb", "noun", "version", "app", "snapshot", "message_id", "correlation_id", "source", "subject", "reply_address"}

// Fields makes an event's Fields from names and texts in turn, without those that are empty.
func Fields(pairs ...string) map[string]string {
	fields := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			fields[pair[0]] = pair[1]
		}
	}
	return fields
}

// ContentType returns the type of the event's bytes.
func (e *Event) ContentType() string { return e.Headers["content-type"] }

// Declined reports whether the reply only says that none will come, so that the sender needn't wait.
func (r *Reply) Declined() bool { return r.Status == 0 }

// Raw is an event's exact bytes, in the most readable form that keeps them. One field is set.
type Raw struct {
	JSON  jsontext.Value `json:"json,omitzero"`
	Text  string         `json:"text,omitzero"`
	Bytes []byte         `json:"bytes,omitzero"`
}

// NewRaw keeps data, which the caller must not change afterwards.
func NewRaw(data []byte) Raw {
	switch {
	case !utf8.Valid(data):
		return Raw{Bytes: data}
	case isCompactObject(data):
		return Raw{JSON: data}
	}
	return Raw{Text: string(data)}
}

// isCompactObject reports whether data comes through the encoder unchanged, and has no name twice.
// So it can be passed on as it is, and no reader sees another value in it than the hub did.
func isCompactObject(data []byte) bool {
	if !bytes.HasPrefix(data, []byte("{")) || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) >= maxOpeners {
		return false
	}
	buffer := borrow()
	defer scratch.Put(buffer)
	buffer.Write(data)
	compact := jsontext.Value(buffer.Bytes())
	return compact.Compact(jsontext.AllowDuplicateNames(false)) == nil && bytes.Equal(compact, data)
}

// maxOpeners keeps embedded JSON, with what is around it, inside the encoder's limit on depth.
const maxOpeners = 9000

// Data returns the bytes.
func (r Raw) Data() []byte {
	switch {
	case r.JSON != nil:
		return r.JSON
	case r.Bytes != nil:
		return r.Bytes
	}
	return []byte(r.Text)
}

// Size is about how many bytes the job takes to store, before compression.
func (j *Job) Size() int {
	e := &j.Event
	size := 200 + len(e.Path) + len(e.Query) + len(e.Raw.JSON) + len(e.Raw.Text) + len(e.Raw.Bytes) + len(e.Body) + len(j.Given) + len(j.Input)
	for _, texts := range []map[string]string{e.Headers, e.Fields} {
		for name, text := range texts {
			size += len(name) + len(text)
		}
	}
	return size
}
