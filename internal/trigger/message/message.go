// Package message is the trigger of agents that take a message by its name: on /events, as one of IBM
// BPM's eventmsgs, or from an `emit` step.
package message

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/trigger"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/openapi"
)

func init() {
	trigger.Register(trigger.Kind{
		Name: config.MessageKind, Settings: func() config.Trigger { return &Trigger{} },
		Endpoints: append(ibmEndpoints, inbound.Endpoint{Take: event, Rest: true, Operation: openapi.Operation{
			Methods: "POST", Path: "/events/{message}", ID: "sendEvent", Summary: "Send a message to the agents that take it; NDJSON is one event a line",
			Parameters: inbound.EventParameters, Takes: slices.Concat(inbound.EventBodies, openapi.Media(wire.NDJSONType)), Answers: inbound.EventAnswers,
		}}),
		Mock: func(a *config.Agent, arrival *interp.Arrival) {
			arrival.Event.Path = cmp.Or(arrival.Event.Path, a.Trigger.(*Trigger).Endpoint().Path)
		},
	})
}

// Trigger is an agent's `message`.
type Trigger struct {
	Message string `json:"message" kind:"true" doc:"Takes POST /events/<message>. Agents may share one. Default: the agent's name."`
}

// Check implements config.Trigger.
func (t *Trigger) Check(c *config.Checker, a *config.Agent) {
	t.Message = cmp.Or(t.Message, a.Name)
	c.Index(a, t.Message)
}

// Describe implements config.Trigger.
func (t *Trigger) Describe() string { return "message " + t.Message }

// Endpoint implements config.RequestTrigger.
func (t *Trigger) Endpoint() config.Endpoint {
	return config.Endpoint{Method: http.MethodPost, Path: "/events/" + url.PathEscape(t.Message)}
}

// maxLines is the most events in one NDJSON request.
const maxLines = 100_000

// event takes POST /events/{message}.
func event(d *inbound.Delivery) error {
	agents, err := intake.OnMessage(d.Config, strings.Trim(d.Param("message"), "/"), d.Known())
	if err != nil {
		return err
	}
	wait, err := inbound.WaitParameter(d.Context)
	if err != nil {
		return err
	}
	sub, err := d.Submission(agents)
	if err != nil {
		return err
	}
	contentType := d.GetHeader("Content-Type")
	if media := wire.MediaType(contentType); media == wire.NDJSONType || media == "application/ndjson" || media == "application/jsonl" {
		err = lines(d, &sub)
	} else {
		var one *interp.Arrival
		one, err = inbound.Arrival(d.Request, contentType, d.Body)
		sub.Arrivals = []*interp.Arrival{one}
	}
	if err != nil {
		return err
	}
	return d.Submit(sub, wait)
}

// lines reads NDJSON. The request's key names the whole batch.
func lines(d *inbound.Delivery, sub *intake.Submission) error {
	var shared interp.Arrival
	if err := inbound.Describe(&shared, d.Request); err != nil {
		return err
	}
	shared.Event.Headers["content-type"], sub.BatchKey, sub.Batch = wire.JSONType, shared.Key, true
	delete(shared.Event.Headers, "content-length")
	number := 0
	for line := range bytes.Lines(d.Body) {
		number++
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
			continue
		}
		if len(sub.Arrivals) == maxLines {
			return refusal.New(refusal.TooLarge, "A request may have %d events.", maxLines)
		}
		a, err := intake.NewArrival(wire.JSONType, line)
		if err != nil {
			return refusal.New(refusal.Unreadable, "Line %d: %v", number, err)
		}
		a.Event.Method, a.Event.Path, a.Event.Query, a.Event.Headers = shared.Event.Method, shared.Event.Path, shared.Event.Query, shared.Event.Headers
		sub.Arrivals = append(sub.Arrivals, a)
	}
	return nil
}
