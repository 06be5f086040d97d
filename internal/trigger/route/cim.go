package route

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/trigger/soap"
	"github.com/undercover/undercover/internal/web/inbound"
)

// cimExchange is a CIM message and its answer.
type cimExchange struct {
	*inbound.Delivery
	message wire.CIM
	// soap is empty for a message that came bare.
	soap wire.SOAP
	// code is that of a refusal, where the status doesn't tell it.
	code wire.CIMCode
}

// cim takes an IEC 61968-100 message on /route. Its type is CIM, and its Revision is the version.
func cim(d *inbound.Delivery) error {
	x := &cimExchange{Delivery: d}
	d.Refuse = x.refused
	a, err := x.open()
	if err != nil {
		return err
	}
	m := x.message
	wait, err := inbound.WaitParameter(d.Context)
	if err != nil {
		return err
	}
	if m.Async {
		wait = 0
	}
	receipts, err := routed(d, x.address(), a, "message_id", m.MessageID, "correlation_id", m.CorrelationID, "source", m.Source, "reply_address", m.ReplyAddress)
	if err != nil {
		return err
	}
	d.NameJobs(receipts)
	if len(receipts) == 0 {
		x.write(http.StatusOK, wire.CIMReply{Code: wire.CIMDone, Reason: "The message needs no job."})
		return nil
	}
	d.Result(&receipts[0], wait)
	if inbound.WritesXML(receipts[0].Reply) {
		inbound.WriteReply(d.Context, receipts[0].Reply)
	} else {
		x.write(http.StatusOK, cimReply(&receipts[0]))
	}
	return nil
}

func (x *cimExchange) address() Address {
	return Address{"CIM", x.message.Verb, x.message.Noun, x.message.Revision}
}

func (x *cimExchange) open() (*interp.Arrival, error) {
	contentType := wire.AsXML(x.GetHeader("Content-Type"))
	root, err := wire.ParseXML(contentType, x.Body)
	if err != nil {
		if _, sentAsSOAP := x.Request.Header["Soapaction"]; sentAsSOAP || wire.SOAPFor(contentType) == wire.SOAP12 {
			x.soap = wire.SOAPFor(contentType)
		}
		return nil, refusal.New(refusal.Unreadable, "Unable to process: the message isn't valid XML: %v.", err)
	}
	if root.Name.Local == "Envelope" {
		envelope, a, err := soap.OpenEnvelope(x.Delivery, root)
		if err != nil {
			return nil, err
		}
		x.soap = envelope.Version
		x.Refuse = x.refused // from here on, a refusal is a CIM reply and no SOAP fault
		return a, x.read(envelope.Content, a)
	}
	a := intake.RawArrival(contentType, x.Body)
	if err := inbound.Describe(a, x.Request); err != nil {
		return nil, err
	}
	return a, x.read(root, a)
}

// read gives the arrival the message's payload and key.
func (x *cimExchange) read(root *wire.Element, a *interp.Arrival) (err error) {
	x.message, err = wire.ReadCIM(root)
	if err != nil {
		x.code = wire.CIMHeaderMissing
		return refusal.New(refusal.Unreadable, "Unable to process: %v.", err)
	}
	a.SetBody(wire.Body{Value: x.message.Payload, Textual: true})
	a.Key = cmp.Or(x.message.MessageID, a.Key)
	return nil
}

func cimReply(receipt *intake.Receipt) wire.CIMReply {
	r := wire.CIMReply{Code: wire.CIMDone, Details: "job " + receipt.ID}
	switch reply := receipt.Reply; {
	case reply != nil && reply.Status >= http.StatusBadRequest:
		r.Code, r.Reason = wire.CIMFailed, inbound.ReplyText(reply)
	case reply != nil && (reply.Status == http.StatusPartialContent || reply.Status == http.StatusMultiStatus):
		r.Code, r.Payload = wire.CIMPartial, reply.Body.Value()
	case reply != nil:
		r.Payload = reply.Body.Value()
	case receipt.Status == job.Done:
		r.Payload = receipt.Output.Value()
	case receipt.Status.Stopped():
		r.Code, r.Reason = wire.CIMFailed, inbound.FailureText(receipt)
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
		code = mismatchCodes[mismatch(x.Config, x.address())]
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
		soap.FaultWriter(x.soap, "", answer)(x.Context, status, r.Reason)
	default:
		x.Data(status, x.soap.ContentType(""), x.soap.Envelope(nil, answer))
	}
}
