package api

import (
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/starter"
)

// eventMsg takes POST /eventmsg, and answers as /events does.
func (s *Server) eventMsg(d *delivery) error {
	wait, err := waitParameter(d.Context)
	if err != nil {
		return err
	}
	sub, err := d.eventMsg(d.GetHeader("Content-Type"), d.body)
	if err != nil {
		return err
	}
	return s.submit(d, sub, wait)
}

func (d *delivery) eventMsg(contentType string, data []byte) (starter.Submission, error) {
	read, err := starter.ReadEventMsg(d.config, contentType, data, d.known())
	if err != nil {
		return read, err
	}
	sub, err := d.submission(read.Agents)
	if err != nil {
		return sub, err
	}
	sub.Arrivals, sub.Queue = read.Arrivals, read.Queue
	return sub, describe(sub.Arrivals[0], d.Request)
}

// sendMessage takes the call of that name in IBM BPM's REST API.
func (s *Server) sendMessage(d *delivery) error {
	encoded := d.Request.URL.RawQuery
	if wire.MediaType(d.GetHeader("Content-Type")) == wire.FormType {
		encoded += "&" + string(d.body)
	}
	message, rest := wire.CutMessage(encoded)
	switch {
	case d.caller != nil && d.caller.Verifier != nil:
		return starter.Refuse(starter.Unauthenticated, "A signature doesn't cover the query, so this call needs a token.")
	case rest.Get("action") != "sendMessage":
		return starter.Refuse(starter.Unreadable, "The only action here is sendMessage.")
	case message == "":
		return starter.Refuse(starter.Unreadable, "The parameter message is missing.")
	}
	// A URL's text is UTF-8, whatever the document in it declares.
	contentType := wire.XMLType
	if utf8.ValidString(message) {
		contentType += "; charset=utf-8"
	}
	d.Request.URL.RawQuery = rest.Encode()
	sub, err := d.eventMsg(contentType, []byte(message))
	if err != nil {
		return err
	}
	receipts, err := s.store(d, sub)
	if err == nil {
		d.nameJobs(receipts)
		d.Data(http.StatusOK, wire.JSONType, []byte(`{"status":"200","data":{"messageSent":true}}`))
	}
	return err
}

// writeRESTError has the shape of IBM's errors. Its number is the HTTP status.
func writeRESTError(c *gin.Context, status int, detail string) {
	data := value.NewObject("status", "error", "errorNumber", strconv.Itoa(status), "errorMessage", detail)
	c.Data(status, wire.JSONType, value.JSON(value.NewObject("status", "error", "Data", data)))
}
