// Package consume is the trigger of agents that take a broker's messages. A message is acknowledged only once
// it is stored, so whatever fails on the way, the broker delivers it again and its id makes that harmless.
package consume

import (
	"cmp"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/trigger"
)

func init() {
	trigger.Register(trigger.Kind{
		Name: "consume", Settings: func() config.Trigger { return &Trigger{} },
		Driver: func(env trigger.Env) trigger.Driver { return driver{env} },
	})
}

// Trigger is an agent's `consume`.
type Trigger struct {
	Consume *Consume `json:"consume" kind:"true" doc:"Takes the messages at an address of a broker."`
}

// settingsOf returns nil for an agent that doesn't consume.
func settingsOf(a *config.Agent) *Consume {
	if t, ok := a.Trigger.(*Trigger); ok {
		return t.Consume
	}
	return nil
}

// Describe implements config.Trigger.
func (t *Trigger) Describe() string {
	return "consume " + t.Consume.Address + " on " + t.Consume.Connector
}

// eventMsgFormat is the format of IBM BPM's messages.
const eventMsgFormat = "eventmsg"

// Consume says which of a broker's messages an agent takes.
type Consume struct {
	config.Source `json:"-"`
	Connector     string `json:"connector" doc:"An amqp connector."`
	Address       string `json:"address" doc:"The broker's queue."`
	Format        string `json:"format" enum:"json,xml,text,eventmsg" doc:"How messages are read. An eventmsg goes to the agents that it names. Default json."`
	Caller        string `json:"caller" doc:"The caller whose roles each eventmsg has. By default it may start any agent that takes a message."`

	// again is the plan of a job for a message that couldn't be taken: it hands the message in again.
	again *config.Plan
}

// handsOn reports whether the messages are for other agents.
func (c *Consume) handsOn() bool { return c.Format == eventMsgFormat }

// Check implements config.Trigger.
func (t *Trigger) Check(c *config.Checker, a *config.Agent) {
	from := t.Consume
	from.Format = cmp.Or(from.Format, "json")
	if from.Connector == "" || from.Address == "" {
		c.Fail(from.Source, "`consume` needs a `connector` and an `address`.")
	} else {
		connector := config.Lookup(c, from.At("connector"), a.Label(), "connector", from.Connector, c.Connectors)
		if connector != nil && !connector.Has("amqp") {
			c.Fail(from.At("connector"), "the connector %q isn't a broker: it has no `amqp`.", from.Connector)
		}
	}
	if from.Has("caller") {
		config.Lookup(c, from.At("caller"), a.Label(), "caller", from.Caller, c.Callers)
	}
	for _, key := range []string{"steps", "service", "inputs", "output", "if", "id", "order_by", "with", "ack", "correlate", "suppress"} {
		if from.handsOn() && a.Has(key) {
			c.Fail(a.At(key), "%s hands each eventmsg to the agents that it names, so `%s` belongs on those.", a.Label(), key)
		}
	}
	message, _ := expression.Compile(a.TriggerName()) // only a name that has been refused holds an expression
	from.again = c.NewPlan(config.Body{Steps: []*config.Step{{Kind: "emit", Emit: message}}})
	if from.handsOn() {
		a.Forwards = from.again
	}
}
