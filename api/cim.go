package api

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/starter"
)

// cimExchange is a CIM message and its answer.
type cimExchange struct {
	*delivery
	message wire.CIM
	// soap is empty for a message that came bare.
	soap wire.SOAP
	// code is that of a refusal, where the status doesn't tell it.
	code wire.CIMCode
}

// cim takes an IEC 61968-100 message on /route. Its type is CIM, and its Revision is the version.
func (s *Server) cim(d *delivery) error {
	x := &cimExchange{delivery: d}
	d.refuse = x.refused
	a, err := x.open()
	if err != nil {
		return err
	}
	m := x.message
	wait, err := waitParameter(d.Context)
	if err != nil {
		return err
	}
	if m.Async {
		wait = 0
	}
	receipts, err := s.routed(d, x.address(), a, "message_id", m.MessageID, "correlation_id", m.CorrelationID, "source", m.Source, "reply_address", m.ReplyAddress)
	if err != nil {
		return err
	}
	d.nameJobs(receipts)
	if len(receipts) == 0 {
		x.write(http.StatusOK, wire.CIMReply{Code: wire.CIMDone, Reason: "The message needs no job."})
		return nil
	}
	s.result(d, &receipts[0], wait)
	if writesXML(receipts[0].Reply) {
		writeReply(d.Context, receipts[0].Reply)
	} else {
		x.write(http.StatusOK, cimReply(&receipts[0]))
	}
	return nil
}

func (x *cimExchange) address() config.Address {
	return config.Address{"CIM", x.message.Verb, x.message.Noun, x.message.Revision}
}

func (x *cimExchange) open() (*interp.Arrival, error) {
	contentType := wire.AsXML(x.GetHeader("Content-Type"))
	root, err := wire.ParseXML(contentType, x.body)
	if err != nil {
		if _, sentAsSOAP := x.Request.Header["Soapaction"]; sentAsSOAP || wire.SOAPFor(contentType) == wire.SOAP12 {
			x.soap = wire.SOAPFor(contentType)
		}
		return nil, starter.Refuse(starter.Unreadable, "Unable to process: the message isn't valid XML: %v.", err)
	}
	if root.Name.Local == "Envelope" {
		envelope, a, err := x.openEnvelope(root)
		if err != nil {
			return nil, err
		}
		x.soap = envelope.Version
		x.refuse = x.refused // from here on, a refusal is a CIM reply and no SOAP fault
		return a, x.read(envelope.Content, a)
	}
	a := starter.RawArrival(contentType, x.body)
	if err := describe(a, x.Request); err != nil {
		return nil, err
	}
	return a, x.read(root, a)
}

// read gives the arrival the message's payload and key.
func (x *cimExchange) read(root *wire.Element, a *interp.Arrival) (err error) {
	x.message, err = wire.ReadCIM(root)
	if err != nil {
		x.code = wire.CIMHeaderMissing
		return starter.Refuse(starter.Unreadable, "Unable to process: %v.", err)
	}
	a.SetBody(wire.Body{Value: x.message.Payload, Textual: true})
	a.Key = cmp.Or(x.message.MessageID, a.Key)
	return nil
}

func cimReply(receipt *starter.Receipt) wire.CIMReply {
	r := wire.CIMReply{Code: wire.CIMDone, Details: "job " + receipt.ID}
	switch reply := receipt.Reply; {
	case reply != nil && reply.Status >= http.StatusBadRequest:
		r.Code, r.Reason = wire.CIMFailed, replyText(reply)
	case reply != nil && (reply.Status == http.StatusPartialContent || reply.Status == http.StatusMultiStatus):
		r.Code, r.Payload = wire.CIMPartial, reply.Body.Value()
	case reply != nil:
		r.Payload = reply.Body.Value()
	case receipt.Status == job.Done:
		r.Payload = receipt.Output.Value()
	case receipt.Status.Stopped():
		r.Code, r.Reason = wire.CIMFailed, failureText(receipt)
	default:
		r.Code, r.Reason = wire.CIMAcknowledged, "The message is stored."
	}
	return r
}

var mismatchCodes = map[string]wire.CIMCode{"type": wire.CIMBadNoun, "noun": wire.CIMBadNoun, "verb": wire.CIMBadVerb, "version": wire.CIMBadRevision}

func (x *cimExchange) refused(_ *gin.Context, status int, detail string) {
	code := wire.CIMFailed
	switch status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		code = wire.CIMInvalid
	case http.StatusUnauthorized, http.StatusForbidden:
		code = wire.CIMUnauthorized
	case http.StatusNotFound:
		code = mismatchCodes[x.config.Mismatch(x.address())]
	}
	x.write(status, wire.CIMReply{Code: cmp.Or(x.code, code), Reason: detail})
}

func (x *cimExchange) write(status int, r wire.CIMReply) {
	answer, err := x.message.Answer(r, time.Now())
	switch {
	case err != nil && r.Payload != nil:
		x.write(status, wire.CIMReply{Code: wire.CIMPartial, Reason: fmt.Sprintf("The job ran, but its result can't be written: %v.", err), Details: r.Details})
	case x.soap == "":
		x.Data(status, wire.XMLType+"; charset=utf-8", answer)
	case x.message.Noun == "":
		faultWriter(x.soap, "", answer)(x.Context, status, r.Reason)
	default:
		x.Data(status, x.soap.ContentType(""), x.soap.Envelope(nil, answer))
	}
}
