// Package route is the trigger of agents that take the messages on /route which they match best: JSON, or CIM as in IEC 61968-100.
package route

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/trigger"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/openapi"
)

const kindName = "route"

func init() {
	trigger.Register(trigger.Kind{
		Name: kindName, Settings: func() config.Trigger { return &Trigger{} },
		Endpoints: []inbound.Endpoint{{Take: route, Operation: openapi.Operation{
			Methods: "POST", Path: "/route", ID: "route", Summary: "Send a message to the agent whose route matches best, and wait for the result",
			Parameters: inbound.EventParameters, Takes: slices.Concat(openapi.JSON(RoutedMessage{}), inbound.XMLBodies),
			Answers: []openapi.Answer{{
				Status: http.StatusOK, Description: "The job has ended; a broken one is a 500. A CIM envelope gets a CIM reply.",
				Bodies: slices.Concat(openapi.JSON(inbound.Accepted{}), inbound.XMLBodies),
			}, inbound.EventAnswers[0]},
		}}},
	})
}

// Trigger is an agent's `route`.
type Trigger struct {
	Route *Route `json:"route" kind:"true" doc:"Takes POST /route, for the messages that it matches best."`
}

func addressOf(a *config.Agent) Address { return a.Trigger.(*Trigger).Route.Address() }

// Describe implements config.Trigger.
func (t *Trigger) Describe() string { return "route " + t.Route.Address().String() }

// Endpoint implements config.RequestTrigger.
func (t *Trigger) Endpoint() config.Endpoint {
	at := t.Route.Address()
	return config.Endpoint{Method: http.MethodPost, Path: "/route", Match: fmt.Sprintf("type %s, verb %s, noun %s, version %s", at[0], at[1], at[2], at[3])}
}

// wildcard stands for any value in a route.
const wildcard = "*"

// Route says which of the messages on POST /route an agent takes.
type Route struct {
	config.Source `json:"-"`
	Type          string `json:"type" doc:"The kind of message, such as CIM. Case doesn't count in a route, and each part defaults to *."`
	Verb          string `json:"verb" doc:"The action, such as update."`
	Noun          string `json:"noun" doc:"What it is done to, such as design."`
	Version       string `json:"version" doc:"The message's version. It is compared as text."`
}

// Address is a type, verb, noun and version: a message's, or with wildcards a route's.
type Address [4]string

// Address returns what the route matches.
func (r *Route) Address() Address {
	address := Address{r.Type, r.Verb, r.Noun, r.Version}
	for i, part := range address {
		address[i] = cmp.Or(strings.TrimSpace(part), wildcard)
	}
	return address
}

func (a Address) String() string { return strings.Join(a[:], "/") }

// covers reports whether a matches all that b does.
func (a Address) covers(b Address) bool {
	for i := range a {
		if a[i] != wildcard && !strings.EqualFold(a[i], b[i]) {
			return false
		}
	}
	return true
}

// overlap returns what both routes match, if there is anything.
func (a Address) overlap(b Address) (Address, bool) {
	for i := range a {
		if a[i] == wildcard {
			a[i] = b[i]
		}
	}
	return a, b.covers(a)
}

// specificity counts the parts that aren't wildcards.
func (a Address) specificity() int {
	return len(slices.DeleteFunc(a[:], func(part string) bool { return part == wildcard }))
}

// Match returns the agent whose route matches with the fewest wildcards, or nil.
func Match(c *config.Config, message Address) *config.Agent {
	return bestRoute(c.Triggered(kindName, ""), message)
}

func bestRoute(agents []*config.Agent, message Address) (best *config.Agent) {
	for _, a := range agents {
		if a.Kind != kindName {
			continue
		}
		route := addressOf(a)
		if route.covers(message) && (best == nil || route.specificity() > addressOf(best).specificity()) {
			best = a
		}
	}
	return best
}

// mismatch names the part of a message that keeps it from every route: type, noun, verb or version.
func mismatch(c *config.Config, message Address) string {
	kind, verb, noun := message[0], message[1], message[2]
	switch {
	case !routesAny(c, Address{kind, wildcard, wildcard, wildcard}):
		return "type"
	case !routesAny(c, Address{kind, wildcard, noun, wildcard}):
		return "noun"
	case !routesAny(c, Address{kind, verb, noun, wildcard}):
		return "verb"
	}
	return "version"
}

// routesAny reports whether a route takes any of the messages that an address matches.
func routesAny(c *config.Config, messages Address) bool {
	return slices.ContainsFunc(c.Triggered(kindName, ""), func(a *config.Agent) bool {
		_, overlap := messages.overlap(addressOf(a))
		return overlap
	})
}

// Check implements config.Trigger.
func (*Trigger) Check(c *config.Checker, a *config.Agent) {
	own := addressOf(a)
	for _, part := range own {
		if part != wildcard && strings.Contains(part, wildcard) {
			c.Fail(a.At("route"), "in a route, * stands for a whole value, so %q would match nothing else.", part)
		}
	}
	for _, other := range c.Triggered(kindName, "") {
		both, overlap := own.overlap(addressOf(other))
		if !overlap || own.specificity() != addressOf(other).specificity() {
			continue
		}
		// A third route may settle it.
		if addressOf(bestRoute(config.Sorted(c.Agents), both)).specificity() == own.specificity() {
			c.Fail(a.At("route"), "the routes of %s and %s tie: both match %s, and neither is more specific. Narrow one of them.", other.Label(), a.Label(), both)
		}
	}
	c.Index(a, "")
}
