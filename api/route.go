package api

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/starter"
)

// addressFields are the names of an address's parts, in a message and in `event`.
var addressFields = []string{"type", "verb", "noun", "version"}

// route takes POST /route, and answers with the job's result.
func (s *Server) route(d *delivery) error {
	contentType := d.GetHeader("Content-Type")
	if wire.IsXML(contentType) || bytes.HasPrefix(bytes.TrimLeft(d.body, " \t\r\n\uFEFF"), []byte("<")) {
		return s.cim(d)
	}
	wait, err := waitParameter(d.Context)
	if err != nil {
		return err
	}
	a, err := arrival(d.Request, wire.WithMediaType(contentType, wire.JSONType), d.body)
	if err != nil {
		return err
	}
	address, err := openRouted(a)
	if err != nil {
		return err
	}
	receipts, err := s.routed(d, address, a)
	if err != nil {
		return err
	}
	s.answerRouted(d, receipts, wait)
	return nil
}

// answerRouted answers for a JSON message's one job, or for none. Its sender waits without having
// asked to, and may look only at the status, so a broken job is an error.
func (s *Server) answerRouted(d *delivery, receipts []starter.Receipt, wait time.Duration) {
	if len(receipts) == 0 {
		writeJobs(d.Context, receipts, wait != 0)
		return
	}
	d.nameJobs(receipts)
	receipt := &receipts[0]
	s.result(d, receipt, wait)
	switch {
	case receipt.Reply != nil:
		writeReply(d.Context, receipt.Reply)
	case receipt.Status == job.Broken:
		detail := fmt.Sprintf("The job %s is broken, and is kept to be requeued: %s", receipt.ID, failureText(receipt))
		writeProblem(d.Context, http.StatusInternalServerError, detail)
	default:
		writeJobs(d.Context, receipts, wait != 0)
	}
}

// openRouted returns a JSON message's address, and leaves its payload as the body. It refuses any
// other key, as a misspelt payload would start a job on nothing.
func openRouted(a *interp.Arrival) (address config.Address, err error) {
	message, _ := a.Body.Value.(*value.Object)
	var payload any
	for name, v := range message.All() {
		part := slices.Index(addressFields, strings.ToLower(name))
		switch {
		case part >= 0:
			address[part] = strings.TrimSpace(value.Text(v))
		case strings.EqualFold(name, "payload"):
			payload = v
		default:
			hint := suggest.Hint(name, append([]string{"payload"}, addressFields...))
			return address, starter.Refuse(starter.Unreadable, "Unable to process: a message has no key %q.%s", name, hint)
		}
	}
	if slices.Contains(address[:3], "") {
		return address, starter.Refuse(starter.Unreadable, "Unable to process: a message needs a type, a verb and a noun, beside its version and payload.")
	}
	a.SetBody(wire.Body{Value: payload})
	return address, nil
}

// routed stores the job of the agent that an address leads to. A caller who lacks that agent's
// role doesn't fall through to a wider route.
func (s *Server) routed(d *delivery, address config.Address, a *interp.Arrival, fields ...string) ([]starter.Receipt, error) {
	agent := d.config.OnRoute(address)
	if agent == nil {
		return nil, starter.Refuse(starter.NotFound, "Unable to process: no route matches %s.", address)
	}
	sub, err := d.submission([]*config.Agent{agent})
	if refusal, ok := errors.AsType[*starter.Refusal](err); ok {
		return nil, starter.Refuse(refusal.Reason, "Unable to process. %s", refusal.Message)
	}
	if err != nil {
		return nil, err
	}
	for i, name := range addressFields {
		fields = append(fields, name, address[i])
	}
	a.Event.Fields = job.Fields(fields...)
	sub.Arrivals = []*interp.Arrival{a}
	return s.store(d, sub)
}
