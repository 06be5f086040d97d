package api

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/starter"
)

// maxLines is the most events in one NDJSON request.
const maxLines = 100_000

// Inbound returns the handler of the listener that events come in on.
func (s *Server) Inbound() http.Handler {
	router := s.router()
	router.POST("/events/*message", s.inbound(s.event, writeProblem))
	router.Any("/http/*path", s.inbound(s.anyRequest, writeProblem))
	router.POST("/route", s.inbound(s.route, writeProblem))
	router.POST("/eventmsg", s.inbound(s.eventMsg, writeProblem))
	router.POST("/rest/bpm/wle/v1/process", s.inbound(s.sendMessage, writeRESTError))
	for _, path := range []string{"/soap/:service", "/teamworks/webservices/*path"} {
		router.GET(path, s.inbound(s.wsdl, writeProblem))
		router.POST(path, s.inbound(s.soap, refuseSOAP))
	}
	return router
}

// event takes POST /events/{message}.
func (s *Server) event(d *delivery) error {
	agents, err := starter.OnMessage(d.config, strings.Trim(d.Param("message"), "/"), d.known())
	if err != nil {
		return err
	}
	wait, err := waitParameter(d.Context)
	if err != nil {
		return err
	}
	sub, err := d.submission(agents)
	if err != nil {
		return err
	}
	contentType := d.GetHeader("Content-Type")
	if media := wire.MediaType(contentType); media == wire.NDJSONType || media == "application/ndjson" || media == "application/jsonl" {
		err = d.lines(&sub)
	} else {
		var one *interp.Arrival
		one, err = arrival(d.Request, contentType, d.body)
		sub.Arrivals = []*interp.Arrival{one}
	}
	if err != nil {
		return err
	}
	return s.submit(d, sub, wait)
}

// lines reads NDJSON. The request's key names the whole batch.
func (d *delivery) lines(sub *starter.Submission) error {
	var shared interp.Arrival
	if err := describe(&shared, d.Request); err != nil {
		return err
	}
	shared.Event.Headers["content-type"], sub.BatchKey, sub.Batch = wire.JSONType, shared.Key, true
	delete(shared.Event.Headers, "content-length")
	number := 0
	for line := range bytes.Lines(d.body) {
		number++
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
			continue
		}
		if len(sub.Arrivals) == maxLines {
			return starter.Refuse(starter.TooLarge, "A request may have %d events.", maxLines)
		}
		a, err := starter.NewArrival(wire.JSONType, line)
		if err != nil {
			return starter.Refuse(starter.Unreadable, "Line %d: %v", number, err)
		}
		a.Event.Method, a.Event.Path, a.Event.Query, a.Event.Headers = shared.Event.Method, shared.Event.Path, shared.Event.Query, shared.Event.Headers
		sub.Arrivals = append(sub.Arrivals, a)
	}
	return nil
}

// anyArrival reads a request to /http/. A script that reads the body for itself gets it even if it
// isn't what its label says.
func (d *delivery) anyArrival(agents []*config.Agent) (*interp.Arrival, error) {
	contentType := d.GetHeader("Content-Type")
	a, err := arrival(d.Request, contentType, d.body)
	if err == nil || slices.ContainsFunc(agents, func(a *config.Agent) bool { return !a.Plan.ReadsRequest() }) {
		return a, err
	}
	a = starter.RawArrival(contentType, d.body)
	a.SetBody(wire.Body{Value: wire.ReadText(contentType, d.body)})
	return a, describe(a, d.Request)
}

// anyRequest takes /http/{name}, and what is below it. The input is the body's fields over the query's.
func (s *Server) anyRequest(d *delivery) error {
	name, _, _ := strings.Cut(strings.TrimPrefix(d.Param("path"), "/"), "/")
	agents := d.config.OnHTTP(name)
	if len(agents) == 0 {
		return starter.Refuse(starter.NotFound, "No agent takes /http/%s.%s", name, d.hint(name, d.config.HTTPNames()))
	}
	sub, err := d.submission(agents)
	if err != nil {
		return err
	}
	a, err := d.anyArrival(agents)
	if err != nil {
		return err
	}
	a.TakeQuery()
	sub.Arrivals = []*interp.Arrival{a}
	wait, _ := waitParameter(d.Context) // here, one that isn't a time is the sender's own data
	return s.submit(d, sub, wait)
}
