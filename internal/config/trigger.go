package config

import (
	"cmp"
	"regexp"
)

// Trigger is what starts an agent. The one key tagged as its kind says what.
type Trigger struct {
	Message  string    `json:"message" kind:"true" doc:"Takes POST /events/<message>. Agents may share one. Default: the agent's name."`
	HTTP     string    `json:"http" kind:"true" doc:"Takes any method on /http/<name>."`
	Schedule *Schedule `json:"schedule" kind:"true" doc:"Runs at set times."`

	// Kind is the key that was written, or "message".
	Kind string `json:"-"`
}

// triggerIndex finds the agents for an event. Its lists are in the order of the agents' names.
type triggerIndex struct {
	byMessage map[string][]*Agent
	byHTTP    map[string][]*Agent
}

// OnMessage returns the agents that take a message.
func (c *Config) OnMessage(name string) []*Agent { return c.triggers.byMessage[name] }

// Messages lists the messages that agents take.
func (c *Config) Messages() []string { return Names(c.triggers.byMessage) }

// OnHTTP returns the agents that take requests on /http/<name>.
func (c *Config) OnHTTP(name string) []*Agent { return c.triggers.byHTTP[name] }

// HTTPNames lists the names under /http/.
func (c *Config) HTTPNames() []string { return Names(c.triggers.byHTTP) }

// TakesRequests reports whether senders start the agent through the inbound listener.
func (t *Trigger) TakesRequests() bool { return t.Schedule == nil }

// NeedsWork reports whether the agent must have steps or a service.
func (t *Trigger) NeedsWork() bool { return true }

// Describe says in a few words what starts the agent.
func (t *Trigger) Describe() string {
	if t.Schedule != nil {
		return t.Schedule.Describe()
	}
	if t.Kind == "http" {
		return "/http/" + t.HTTP
	}
	return "message " + t.Message
}

// messageName is the message that the agent takes, if any. It works before the agent is checked.
func (a *Agent) messageName() string {
	if a.HTTP != "" || a.Schedule != nil {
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
