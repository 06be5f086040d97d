package config

import (
	"cmp"
	"regexp"
	"strings"
)

// Trigger is what starts an agent. The one key tagged as its kind says what.
type Trigger struct {
	Message  string     `json:"message" kind:"true" doc:"Takes POST /events/<message>. Agents may share one. Default: the agent's name."`
	HTTP     string     `json:"http" kind:"true" doc:"Takes any method on /http/<name>."`
	Route    *Route     `json:"route" kind:"true" doc:"Takes POST /route, for the messages that it matches best."`
	SOAP     *Operation `json:"soap" kind:"true" doc:"Publishes a web service's operation, as Service/operation."`
	Consume  *Consume   `json:"consume" kind:"true" doc:"Takes the messages at an address of a broker."`
	Schedule *Schedule  `json:"schedule" kind:"true" doc:"Runs at set times."`

	// Kind is the key that was written, or "message".
	Kind string `json:"-"`
}

// triggerIndex finds the agents for an event. Its lists are in the order of the agents' names.
type triggerIndex struct {
	byMessage map[string][]*Agent
	byHTTP    map[string][]*Agent
	byService map[string][]*Agent
	routes    []*Agent
}

// OnMessage returns the agents that take a message.
func (c *Config) OnMessage(name string) []*Agent { return c.triggers.byMessage[name] }

// Messages lists the messages that agents take.
func (c *Config) Messages() []string { return Names(c.triggers.byMessage) }

// OnUCA returns the agent that takes a message and that IBM BPM would know by this name, or nil.
// Case doesn't count, and a space is a hyphen.
func (c *Config) OnUCA(name string) *Agent {
	name = strings.Join(strings.Fields(name), "-")
	if a := c.Agents[name]; a != nil && a.Kind == "message" {
		return a
	}
	for _, a := range Sorted(c.Agents) {
		if a.Kind == "message" && strings.EqualFold(a.Name, name) {
			return a
		}
	}
	return nil
}

// OnHTTP returns the agents that take requests on /http/<name>.
func (c *Config) OnHTTP(name string) []*Agent { return c.triggers.byHTTP[name] }

// HTTPNames lists the names under /http/.
func (c *Config) HTTPNames() []string { return Names(c.triggers.byHTTP) }

// TakesRequests reports whether senders start the agent through the inbound listener.
func (t *Trigger) TakesRequests() bool { return t.Schedule == nil && t.Consume == nil }

// Describe says in a few words what starts the agent.
func (t *Trigger) Describe() string {
	switch t.Kind {
	case "schedule":
		return t.Schedule.Describe()
	case "http":
		return "/http/" + t.HTTP
	case "route":
		return "route " + t.Route.String()
	case "soap":
		return "soap " + t.SOAP.Operation
	case "consume":
		return "consume " + t.Consume.Address + " on " + t.Consume.Connector
	}
	return "message " + t.Message
}

// messageName is the message that the agent takes, if any. It works before the agent is checked.
func (a *Agent) messageName() string {
	if a.HTTP != "" || a.Route != nil || a.SOAP != nil || !a.TakesRequests() {
		return ""
	}
	return cmp.Or(a.Message, a.Name)
}

var pathSegment = regexp.MustCompile(`^[^/?#]+$`)

func (c *checker) trigger(a *Agent) {
	a.Kind = c.kind(a.Source, a, a.label(), "message")
	switch a.Kind {
	case "message":
		a.Message = a.messageName()
		index(&c.triggers.byMessage, a.Message, a)
	case "schedule":
		c.schedule(a)
	case "route":
		c.route(a)
	case "soap":
		c.operation(a)
	case "consume":
		c.consume(a)
	case "http":
		if !pathSegment.MatchString(a.HTTP) {
			c.fail(a.At("http"), "`http` is the one name after /http/, without / ? or #.")
		}
		index(&c.triggers.byHTTP, a.HTTP, a)
	}
}

func index(by *map[string][]*Agent, key string, a *Agent) {
	if *by == nil {
		*by = map[string][]*Agent{}
	}
	(*by)[key] = append((*by)[key], a)
}
