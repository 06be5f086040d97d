package message

import (
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/openapi"
)

var ibmEndpoints = []inbound.Endpoint{
	{Take: eventMsg, Operation: openapi.Operation{
		Methods: "POST", Path: "/eventmsg", ID: "sendEventMsg", Summary: "Send an IBM BPM eventmsg",
		Parameters: inbound.EventParameters, Takes: inbound.XMLBodies[:2], Answers: inbound.EventAnswers,
	}},
	{Take: sendMessage, Refuse: writeRESTError, Operation: openapi.Operation{
		Methods: "POST", Path: "/rest/bpm/wle/v1/process", ID: "sendMessage", Summary: "Send an eventmsg as to IBM BPM's REST API",
		Parameters: []openapi.Parameter{openapi.InQuery("action", "Must be sendMessage.", ""), openapi.InQuery("message", "The eventmsg, unless a form has it.", "")},
		Takes:      openapi.Media(wire.FormType), Answers: openapi.Gives("The jobs are stored.", openapi.JSON(nil)), Refusals: openapi.JSON(nil),
	}},
}

// eventMsg takes POST /eventmsg, and answers as /events does.
func eventMsg(d *inbound.Delivery) error {
	wait, err := inbound.WaitParameter(d.Context)
	if err != nil {
		return err
	}
	sub, err := submissionOf(d, d.GetHeader("Content-Type"), d.Body)
	if err != nil {
		return err
	}
	return d.Submit(sub, wait)
}

func submissionOf(d *inbound.Delivery, contentType string, data []byte) (intake.Submission, error) {
	read, err := ReadEventMsg(d.Config, contentType, data, d.Known())
	if err != nil {
		return read, err
	}
	sub, err := d.Submission(read.Agents)
	if err != nil {
		return sub, err
	}
	sub.Arrivals, sub.Queue = read.Arrivals, read.Queue
	return sub, inbound.Describe(sub.Arrivals[0], d.Request)
}

// sendMessage takes the call of that name in IBM BPM's REST API.
func sendMessage(d *inbound.Delivery) error {
	encoded := d.Request.URL.RawQuery
	if wire.MediaType(d.GetHeader("Content-Type")) == wire.FormType {
		encoded += "&" + string(d.Body)
	}
	message, rest := wire.CutMessage(encoded)
	switch {
	case d.Caller != nil && d.Caller.Verifier != nil:
		return refusal.New(refusal.Unauthenticated, "A signature doesn't cover the query, so this call needs a token.")
	case rest.Get("action") != "sendMessage":
		return refusal.New(refusal.Unreadable, "The only action here is sendMessage.")
	case message == "":
		return refusal.New(refusal.Unreadable, "The parameter message is missing.")
	}
	// A URL's text is UTF-8, whatever the document in it declares.
	contentType := wire.XMLType
	if utf8.ValidString(message) {
		contentType += "; charset=utf-8"
	}
	d.Request.URL.RawQuery = rest.Encode()
	sub, err := submissionOf(d, contentType, []byte(message))
	if err != nil {
		return err
	}
	receipts, err := d.Store(sub)
	if err == nil {
		d.NameJobs(receipts)
		d.Data(http.StatusOK, wire.JSONType, []byte(`{"status":"200","data":{"messageSent":true}}`))
	}
	return err
}

// writeRESTError has the shape of IBM's errors. Its number is the HTTP status.
func writeRESTError(c *gin.Context, status int, detail string) {
	data := value.NewObject("status", "error", "errorNumber", strconv.Itoa(status), "errorMessage", detail)
	c.Data(status, wire.JSONType, value.JSON(value.NewObject("status", "error", "Data", data)))
}
