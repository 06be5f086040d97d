package api

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/internal/wire"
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
	if len(receipts) > 0 {
		s.result(d, &receipts[0], wait)
		if receipts[0].Reply != nil {
			writeReply(d.Context, receipts[0].Reply)
			return nil
		}
	}
	writeJobs(d.Context, receipts, wait != 0)
	return nil
}

// openRouted returns a JSON message's address, and leaves its payload as the body.
func openRouted(a *interp.Arrival) (address config.Address, err error) {
	message, _ := a.Body.Value.(*value.Object)
	var payload any
	for name, v := range message.All() {
		switch i := slices.Index(addressFields, strings.ToLower(name)); {
		case i >= 0:
			address[i] = strings.TrimSpace(value.Text(v))
		case strings.EqualFold(name, "payload"):
			payload = v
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
	for i, name := range addressFields {
		fields = append(fields, name, address[i])
	}
	a.Event.Fields = job.Fields(fields...)
	sub.Arrivals = []*interp.Arrival{a}
	return s.store(d, sub)
}
