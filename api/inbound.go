package api

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/origin"
	"github.com/undercover/undercover/internal/suggest"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/internal/wire"
	"github.com/undercover/undercover/starter"
)

// maxLines is the most events in one NDJSON request.
const maxLines = 100_000

// Inbound returns the handler of the listener that events come in on.
func (s *Server) Inbound() http.Handler {
	router := s.router()
	router.POST("/events/*message", s.handle(s.inbound(s.event)))
	router.Any("/http/*path", s.handle(s.inbound(s.anyRequest)))
	return router
}

// delivery is a request to the inbound listener, with its body read and its sender known.
type delivery struct {
	*gin.Context
	config *config.Config
	caller *config.Caller
	body   []byte
	// release gives back the body's share of memory. It may be called twice.
	release func()
}

// inbound does what every format needs before its own reader runs.
func (s *Server) inbound(read func(*delivery) error) func(*gin.Context) error {
	return func(c *gin.Context) (err error) {
		d := &delivery{Context: c, config: s.Hub.Config()}
		open := len(d.config.Callers) == 0
		if err := origin.Check(c.Request, origin.Hosts(open)); err != nil {
			return starter.Refuse(starter.Forbidden, "Refused: %v.", err)
		}
		if !open {
			// Wrong credentials count as none, since a public agent's senders may have their own.
			d.caller, _ = tokenCaller(d.config, c.Request)
		}
		if err := s.room(); err != nil {
			return err
		}
		d.body, d.release, err = s.readBody(c)
		defer d.release()
		if err != nil {
			return err
		}
		return read(d)
	}
}

func (s *Server) room() error {
	if s.Room == nil {
		return nil
	}
	if err := s.Room(); err != nil {
		return starter.Refuse(starter.Unavailable, "The hub can't store events: %v.", err)
	}
	return nil
}

// known reports whether the sender may be told the names of agents.
func (d *delivery) known() bool { return d.caller != nil || len(d.config.Callers) == 0 }

// submission starts the Submission for some agents, and refuses a sender who may start none of
// them before its body is parsed.
func (d *delivery) submission(agents []*config.Agent) (starter.Submission, error) {
	sub := starter.Submission{Config: d.config, Agents: agents, Caller: d.caller}
	return sub, sub.Check()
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

// anyRequest takes /http/{name}, and what is below it. The input is the body's fields over the query's.
func (s *Server) anyRequest(d *delivery) error {
	name, _, _ := strings.Cut(strings.TrimPrefix(d.Param("path"), "/"), "/")
	agents := d.config.OnHTTP(name)
	if len(agents) == 0 {
		var hint string
		if d.known() {
			hint = suggest.Hint(name, d.config.HTTPNames())
		}
		return starter.Refuse(starter.NotFound, "No agent takes /http/%s.%s", name, hint)
	}
	sub, err := d.submission(agents)
	if err != nil {
		return err
	}
	a, err := arrival(d.Request, d.GetHeader("Content-Type"), d.body)
	if err != nil {
		return err
	}
	if fields, ok := a.Body.Value.(*value.Object); a.Event.Query != "" && (ok || a.Body.Value == nil) {
		input, _ := wire.ReadQuery(a.Event.Query) // arrival has read it
		for name, v := range fields.All() {
			input.Set(name, v)
		}
		a.Input = &wire.Body{Value: input, Textual: a.Body.Textual || !ok}
	}
	sub.Arrivals = []*interp.Arrival{a}
	wait, _ := waitParameter(d.Context) // here, one that isn't a time is the sender's own data
	return s.submit(d, sub, wait)
}
