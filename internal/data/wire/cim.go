package wire

import (
	"cmp"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// cimNamespace is that of IEC 61968-100's messages.
const cimNamespace = "http://iec.ch/TC57/2011/schema/message"

// CIM is an IEC 61968-100 message. The zero CIM stands for one that couldn't be read.
type CIM struct {
	Verb, Noun, Revision     string
	MessageID, CorrelationID string
	Source, ReplyAddress     string
	// Async is set if the sender wants only an acknowledgment.
	Async bool
	// Payload is the content of Payload, or of Request in a message that has none.
	Payload any
}

// ReadCIM reads a message, whatever its root is called. With an error, it returns what it found.
func ReadCIM(root *Element) (CIM, error) {
	field := func(name string) string { return root.Child("Header").Child(name).Trimmed() }
	m := CIM{
		Verb: field("Verb"), Noun: field("Noun"), Revision: field("Revision"), MessageID: field("MessageID"), CorrelationID: field("CorrelationID"),
		Source: field("Source"), ReplyAddress: field("ReplyAddress"), Async: isTrue(field("AsyncReplyFlag")),
	}
	content := cmp.Or(root.Child("Payload"), root.Child("Request"))
	if content != nil && (len(content.Children) > 0 || content.Trimmed() != "") {
		m.Payload = content.Value()
	}
	if m.Verb == "" || m.Noun == "" {
		return m, errors.New("a CIM message needs a Header with a Verb and a Noun")
	}
	return m, nil
}

// CIMCode says how a CIM message fared.
type CIMCode string

// The codes that the hub gives.
const (
	CIMDone          CIMCode = "0.0"
	CIMPartial       CIMCode = "0.1"
	CIMAcknowledged  CIMCode = "0.3"
	CIMHeaderMissing CIMCode = "1.5"
	CIMInvalid       CIMCode = "1.8"
	CIMBadRevision   CIMCode = "1.9"
	CIMBadNoun       CIMCode = "2.5"
	CIMBadVerb       CIMCode = "2.9"
	CIMFailed        CIMCode = "5.3"
	CIMUnauthorized  CIMCode = "7.5"
)

// CIMReply is the answer to a CIM message.
type CIMReply struct {
	Code            CIMCode
	Reason, Details string
	Payload         any
}

func (r CIMReply) outcome() *value.Object {
	result, level := "FAILED", "FATAL"
	switch r.Code {
	case CIMDone, CIMAcknowledged:
		result, level = "OK", "INFORM"
	case CIMPartial:
		result, level = "PARTIAL", "WARNING"
	}
	return value.NewObject("Result", result, "Error", value.NewObject("code", string(r.Code), "level", level, "reason", prose(r.Reason), "details", prose(r.Details)))
}

// prose leaves out an empty text, and makes any other fit for XML.
func prose(text string) any {
	if text == "" {
		return nil
	}
	return notInXML.ReplaceAllString(text, "\uFFFD")
}

// Answer writes the ResponseMessage for m, or a FaultMessage if m has no noun to repeat.
func (m CIM) Answer(r CIMReply, now time.Time) ([]byte, error) {
	if m.Noun == "" {
		return WriteXML(xml.Name{Space: cimNamespace, Local: "FaultMessage"}, value.NewObject("Reply", r.outcome()), Qualified)
	}
	header := value.NewObject(
		"Verb", "reply", "Noun", m.Noun, "Revision", prose(m.Revision), "Timestamp", now.UTC().Format(time.RFC3339),
		"Source", "undercover", "MessageID", rand.Text(), "CorrelationID", prose(cmp.Or(m.CorrelationID, m.MessageID)))
	if list, ok := r.Payload.([]any); ok {
		r.Payload = value.NewObject("item", list) // there is only one Payload
	}
	return WriteXML(xml.Name{Space: cimNamespace, Local: "ResponseMessage"}, value.NewObject("Header", header, "Reply", r.outcome(), "Payload", r.Payload), Qualified)
}
