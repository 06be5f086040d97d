package config

// MessageKind is the kind of trigger that an agent has unless it names another. `emit` steps reach these too.
const MessageKind = "message"

// triggerIndex finds agents by their trigger's kind, and a name that means something to that kind.
type triggerIndex map[string]map[string][]*Agent

// Triggered returns the agents that their trigger has listed under a name, in the order of their own names.
func (c *Config) Triggered(kind, name string) []*Agent { return c.index[kind][name] }

// TriggerNames lists the names under which a kind of trigger has agents.
func (c *Config) TriggerNames(kind string) []string { return Names(c.index[kind]) }

// OnMessage returns the agents that take a message.
func (c *Config) OnMessage(name string) []*Agent { return c.Triggered(MessageKind, name) }

// Messages lists the messages that agents take.
func (c *Config) Messages() []string { return c.TriggerNames(MessageKind) }

// Index lists an agent under a name, for Triggered.
func (c *Checker) Index(a *Agent, name string) {
	if c.index[a.Kind] == nil {
		c.index[a.Kind] = map[string][]*Agent{}
	}
	c.index[a.Kind][name] = append(c.index[a.Kind][name], a)
}

// TakesRequests reports whether senders start the agent through the inbound listener.
func (a *Agent) TakesRequests() bool {
	_, takes := a.Trigger.(RequestTrigger)
	return takes
}

// TriggerName stands for an agent's trigger as the caller of its events. No caller can have this name.
func (a *Agent) TriggerName() string { return a.Kind + "/" + a.Name }

// Inputs returns those that an agent declares, itself or by its service.
func (c *Checker) Inputs(a *Agent) Inputs { return a.body(c.Config).Inputs }

// triggers reads every agent's before it checks any, as a check may look at the others.
func (c *Checker) triggers() {
	c.index = triggerIndex{}
	for _, a := range Sorted(c.Agents) {
		a.Kind = c.kind(a.Source, a, a.Label(), MessageKind)
		if settings := triggerKinds[a.Kind]; settings != nil {
			a.Trigger = settings()
			c.decodeKind(a.Source, a.Trigger, false)
		}
	}
	for _, a := range Sorted(c.Agents) {
		if a.Trigger != nil {
			a.Trigger.Check(c, a)
		}
	}
}
