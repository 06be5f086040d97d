// Package http is the trigger of agents that take any request under /http/.
package http

import (
	"cmp"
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

const kind = "http"

func init() {
	trigger.Register(trigger.Kind{
		Name: kind, Settings: func() config.Trigger { return &Trigger{} },
		Endpoints: []inbound.Endpoint{{Take: anyRequest, Rest: true, Operation: openapi.Operation{
			Methods: "GET POST PUT PATCH DELETE HEAD OPTIONS TRACE", Path: "/http/{path}", ID: "request",
			Summary:    "Make any request to an agent with `http`, whose name begins the path",
			Parameters: inbound.EventParameters, Takes: inbound.EventBodies, Answers: inbound.EventAnswers,
		}}},
		Mock: func(a *config.Agent, arrival *interp.Arrival) {
			arrival.Event.Path = cmp.Or(arrival.Event.Path, a.Trigger.(*Trigger).Endpoint().Path)
			arrival.TakeQuery()
		},
	})
}

// Trigger is an agent's `http`.
type Trigger struct {
	Name string `json:"http" kind:"true" doc:"Takes any method on /http/<name>."`
}

// Check implements config.Trigger.
func (t *Trigger) Check(c *config.Checker, a *config.Agent) {
	if t.Name == "" || strings.ContainsAny(t.Name, "/?#") {
		c.Fail(a.At(kind), "`http` is the one name after /http/, without / ? or #.")
	}
	c.Index(a, t.Name)
}

// Describe implements config.Trigger.
func (t *Trigger) Describe() string { return "/http/" + t.Name }

// Endpoint implements config.RequestTrigger.
func (t *Trigger) Endpoint() config.Endpoint {
	return config.Endpoint{Method: "ANY", Path: "/http/" + url.PathEscape(t.Name)}
}

// anyArrival reads a request to /http/. A script that reads the body for itself gets it even if it
// isn't what its label says.
func anyArrival(d *inbound.Delivery, agents []*config.Agent) (*interp.Arrival, error) {
	contentType := d.GetHeader("Content-Type")
	a, err := inbound.Arrival(d.Request, contentType, d.Body)
	if err == nil || slices.ContainsFunc(agents, func(a *config.Agent) bool { return !a.Plan.ReadsRequest() }) {
		return a, err
	}
	a = intake.RawArrival(contentType, d.Body)
	a.SetBody(wire.Body{Value: wire.ReadText(contentType, d.Body)})
	return a, inbound.Describe(a, d.Request)
}

// anyRequest takes /http/{name}, and what is below it. The input is the body's fields over the query's.
func anyRequest(d *inbound.Delivery) error {
	name, _, _ := strings.Cut(strings.TrimPrefix(d.Param("path"), "/"), "/")
	agents := d.Config.Triggered(kind, name)
	if len(agents) == 0 {
		return refusal.New(refusal.NotFound, "No agent takes /http/%s.%s", name, d.Hint(name, d.Config.TriggerNames(kind)))
	}
	sub, err := d.Submission(agents)
	if err != nil {
		return err
	}
	a, err := anyArrival(d, agents)
	if err != nil {
		return err
	}
	a.TakeQuery()
	sub.Arrivals = []*interp.Arrival{a}
	wait, _ := inbound.WaitParameter(d.Context) // here, one that isn't a time is the sender's own data
	return d.Submit(sub, wait)
}
