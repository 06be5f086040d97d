package config

import (
	"cmp"
	"slices"
	"strings"
)

// wildcard stands for any value in a route.
const wildcard = "*"

// Route says which of the messages on POST /route an agent takes.
type Route struct {
	Source  `json:"-"`
	Type    string `json:"type" doc:"The kind of message, such as CIM. Case doesn't count in a route, and each part defaults to *."`
	Verb    string `json:"verb" doc:"The action, such as update."`
	Noun    string `json:"noun" doc:"What it is done to, such as design."`
	Version string `json:"version" doc:"The message's version. It is compared as text."`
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

func (r *Route) String() string { return r.Address().String() }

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

// Routes returns the agents that have a route.
func (c *Config) Routes() []*Agent { return c.triggers.routes }

// OnRoute returns the agent whose route matches with the fewest wildcards, or nil.
func (c *Config) OnRoute(message Address) *Agent { return bestRoute(c.triggers.routes, message) }

func bestRoute(agents []*Agent, message Address) (best *Agent) {
	for _, a := range agents {
		if a.Route == nil {
			continue
		}
		route := a.Route.Address()
		if route.covers(message) && (best == nil || route.specificity() > best.Route.Address().specificity()) {
			best = a
		}
	}
	return best
}

// Mismatch names the part of a message that keeps it from every route: type, noun, verb or version.
func (c *Config) Mismatch(message Address) string {
	kind, verb, noun := message[0], message[1], message[2]
	switch {
	case !c.routesAny(Address{kind, wildcard, wildcard, wildcard}):
		return "type"
	case !c.routesAny(Address{kind, wildcard, noun, wildcard}):
		return "noun"
	case !c.routesAny(Address{kind, verb, noun, wildcard}):
		return "verb"
	}
	return "version"
}

// routesAny reports whether a route takes any of the messages that an address matches.
func (c *Config) routesAny(messages Address) bool {
	return slices.ContainsFunc(c.triggers.routes, func(a *Agent) bool {
		_, overlap := messages.overlap(a.Route.Address())
		return overlap
	})
}

func (c *checker) route(a *Agent) {
	own := a.Route.Address()
	for _, part := range own {
		if part != wildcard && strings.Contains(part, wildcard) {
			c.fail(a.At("route"), "in a route, * stands for a whole value, so %q would match nothing else.", part)
		}
	}
	for _, other := range c.triggers.routes {
		both, overlap := own.overlap(other.Route.Address())
		if !overlap || own.specificity() != other.Route.Address().specificity() {
			continue
		}
		// A third route may settle it.
		if bestRoute(Sorted(c.Agents), both).Route.Address().specificity() == own.specificity() {
			c.fail(a.At("route"), "the routes of %s and %s tie: both match %s, and neither is more specific. Narrow one of them.", other.label(), a.label(), both)
		}
	}
	c.triggers.routes = append(c.triggers.routes, a)
}
