package broker

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// Envelope is the part of a call that is particular to AMQP.
type Envelope struct {
	// Address is escaped.
	Address    string    `json:"address"`
	Subject    string    `json:"subject,omitzero"`
	Properties value.Doc `json:"properties,omitzero"`
}

// defaultPriority is AMQP's. The library would send its zero value, which is the lowest.
const defaultPriority = 4

// Write makes the durable message for a call. Its id is the call's key, and so the same on every attempt.
func Write(call job.Call, envelope *Envelope) *amqp.Message {
	data, contentType := wire.Write(call.Body)
	m := &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true, Priority: defaultPriority},
		Properties:            &amqp.MessageProperties{MessageID: call.Key},
		ApplicationProperties: properties(envelope.Properties),
		Data:                  [][]byte{data},
	}
	if contentType != "" {
		m.Properties.ContentType = new(cmp.Or(call.BodyType, contentType))
	}
	if envelope.Subject != "" {
		m.Properties.Subject = &envelope.Subject
	}
	return m
}

// properties leaves out those that are null. AMQP allows only simple values, so the rest become text.
func properties(stored value.Doc) map[string]any {
	fields, ok := stored.Value().(*value.Object)
	if !ok {
		return nil
	}
	simple := map[string]any{}
	for name, v := range fields.All() {
		switch v := v.(type) {
		case nil:
		case bool, float64:
			simple[name] = v
		case int:
			simple[name] = int64(v)
		default:
			simple[name] = value.Text(v)
		}
	}
	return simple
}

// Read returns a message's body, and an event that holds the rest of it. Application properties
// are the event's headers.
func Read(m *amqp.Message) ([]byte, job.Event) {
	p := cmp.Or(m.Properties, &amqp.MessageProperties{})
	header := http.Header{}
	for name, v := range m.ApplicationProperties {
		header.Set(name, text(v))
	}
	data, contentType := body(m)
	header.Set("Content-Type", cmp.Or(contentType, text(p.ContentType)))
	return data, job.Event{Time: job.Now(), Headers: wire.Headers(header), Fields: job.Fields(
		"message_id", text(p.MessageID), "correlation_id", text(p.CorrelationID), "subject", text(p.Subject), "reply_address", text(p.ReplyTo))}
}

// body also returns the content type, where the kind of body settles it. JMS sends a TextMessage as
// a string, which is Unicode whatever the XML in it declares, and a MapMessage as a map.
func body(m *amqp.Message) ([]byte, string) {
	v := m.Value
	if m.Sequence != nil {
		v = slices.Concat(m.Sequence...)
	}
	switch v := v.(type) {
	case nil:
		return bytes.Join(m.Data, nil), ""
	case []byte:
		return v, ""
	case string:
		return []byte(v), wire.TextType
	}
	converted, err := value.From(v)
	if err != nil {
		return fmt.Append(nil, v), wire.TextType
	}
	return value.JSON(converted), wire.JSONType
}

func text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case *string:
		return *cmp.Or(v, new(""))
	case []byte:
		return hex.EncodeToString(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(v)
}
