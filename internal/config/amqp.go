package config

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/undercover/undercover/internal/data/expression"
)

// AMQPStep is the keys of a call to a broker.
type AMQPStep struct {
	Address    *Template `json:"address,omitzero" for:"call" to:"amqp" doc:"The broker's queue or topic to send to. Values in it are escaped."`
	Subject    *Template `json:"subject,omitzero" for:"call" to:"amqp" doc:"The subject of a message to a broker."`
	Properties *Template `json:"properties,omitzero" for:"call" to:"amqp" doc:"The application properties of a message to a broker, by name."`
}

// EventMsgFormat is the format of IBM BPM's messages.
const EventMsgFormat = "eventmsg"

// Consume says which of a broker's messages an agent takes.
type Consume struct {
	Source    `json:"-"`
	Connector string `json:"connector" doc:"An amqp connector."`
	Address   string `json:"address" doc:"The broker's queue."`
	Format    string `json:"format" enum:"json,xml,text,eventmsg" doc:"How messages are read. An eventmsg goes to the agents that it names. Default json."`
	Caller    string `json:"caller" doc:"The caller whose roles each eventmsg has. By default it may start any agent that takes a message."`

	// Again is the plan of a job for a message that couldn't be taken: it hands the message in again.
	Again *Plan `json:"-"`
}

// HandsOn reports whether the messages are for other agents. c may be nil.
func (c *Consume) HandsOn() bool { return c != nil && c.Format == EventMsgFormat }

const consumerPrefix = "consume/"

// ConsumerName stands for an agent's broker: as the caller of its events, and as the message that
// hands one in again. No caller can have this name.
func (a *Agent) ConsumerName() string { return consumerPrefix + a.Name }

// Consumer returns the agent with a ConsumerName, or nil.
func (c *Config) Consumer(name string) *Agent {
	name, prefixed := strings.CutPrefix(name, consumerPrefix)
	a := c.Agents[name]
	if !prefixed || a == nil || a.Consume == nil {
		return nil
	}
	return a
}

func (c *checker) consume(a *Agent) {
	from := a.Consume
	from.Format = cmp.Or(from.Format, "json")
	if from.Connector == "" || from.Address == "" {
		c.fail(from.Source, "`consume` needs a `connector` and an `address`.")
	} else {
		connector := lookup(c, from.At("connector"), a.label(), "connector", from.Connector, c.Connectors)
		if connector != nil && !connector.Has("amqp") {
			c.fail(from.At("connector"), "the connector %q isn't a broker: it has no `amqp`.", from.Connector)
		}
	}
	if from.Has("caller") {
		lookup(c, from.At("caller"), a.label(), "caller", from.Caller, c.Callers)
	}
	for _, key := range []string{"steps", "service", "inputs", "output", "if", "id", "order_by", "with", "ack", "correlate", "suppress"} {
		if from.HandsOn() && a.Has(key) {
			c.fail(a.At(key), "%s hands each eventmsg to the agents that it names, so `%s` belongs on those.", a.label(), key)
		}
	}
	message, _ := expression.Compile(a.ConsumerName()) // only a name that has been refused holds an expression
	from.Again = c.NewPlan(Body{Steps: []*Step{{Kind: "emit", Emit: message}}})
}

func (c *checker) amqpConnector(connector *Connector) {
	address, err := url.Parse(connector.AMQP)
	if err != nil || address.Host == "" || address.Scheme != "amqp" && address.Scheme != "amqps" {
		c.fail(connector.At("amqp"), "the address must be a URL that starts with amqp:// or amqps://. In a password, write / as %%2F, # as %%23 and ? as %%3F.")
		return
	}
	c.Secrets.addURL(address)
	connector.URL = address
	c.tls(&connector.TLS)
	if connector.Has("tls") && address.Scheme != "amqps" {
		c.fail(connector.At("tls"), "`tls` needs an address that starts with amqps://.")
	}
}

func (c *checker) amqpCall(step *Step, connector *Connector) {
	if connector.Kind == "amqp" && step.Address.Source() == nil {
		c.fail(step.Source, "a call to a broker needs an `address`.")
	}
	c.keyed(step.At("properties"), step.Properties)
}
