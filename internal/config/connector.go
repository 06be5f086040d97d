package config

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// DefaultTimeout limits one attempt of a call.
	DefaultTimeout = 30 * time.Second

	callsAtOnce    = 512
	commandsAtOnce = 16
)

// Connector is an outside system.
type Connector struct {
	Named
	HTTP    string   `json:"http" kind:"true" doc:"The base URL. A step's path is added to it."`
	SOAP    string   `json:"soap" kind:"true" doc:"The URL of a SOAP service."`
	SQL     string   `json:"sql" kind:"true" doc:"A database: postgres://, mysql:// or sqlite:PATH."`
	AMQP    string   `json:"amqp" kind:"true" doc:"An AMQP 1.0 broker: amqp:// or amqps://."`
	Command []string `json:"command" kind:"true" doc:"A program and its first arguments, as a list. No shell reads them."`
	Web

	Dir string            `json:"dir" for:"command" doc:"The folder that it runs in. Default: the config's."`
	Env map[string]string `json:"env" for:"command" doc:"Its environment variables, by name."`

	Timeout     job.Duration `json:"timeout" doc:"The limit for one attempt. Default 30s."`
	Retry       Retry        `json:"retry" doc:"How failed calls are tried again."`
	Concurrency int          `json:"concurrency" doc:"How many calls one process has in flight. Default 512, and 16 for a command."`
	Mode        string       `json:"mode" enum:"run,queue" doc:"With queue, its calls are queued unless a step says run. Default run."`
	Outbox      Outbox       `json:"outbox" doc:"How its queued calls are kept."`

	// Kind is the key that gives its address.
	Kind string `json:"-"`
	// URL is the parsed address.
	URL *url.URL `json:"-"`
}

// Fingerprint is the same for connectors with the same settings.
func (c *Connector) Fingerprint() string {
	return job.Digest(string(job.Marshal(c)), c.Resolve("."), c.TLS.digest)
}

func (c *checker) connector(connector *Connector) {
	connector.Kind = c.kind(connector.Source, connector, label("connector", connector.Name), "")
	switch connector.Kind {
	case "http":
		c.webConnector(connector, connector.HTTP)
	case "soap":
		c.webConnector(connector, connector.SOAP)
	case "command":
		c.commandConnector(connector)
	case "sql":
		c.sqlConnector(connector)
	case "amqp":
		c.amqpConnector(connector)
	}
	if connector.Has("concurrency") && connector.Concurrency == 0 {
		c.fail(connector.At("concurrency"), "concurrency must be 1 or more.")
	}
	connector.Concurrency = cmp.Or(connector.Concurrency, callsAtOnce)
	c.retry(connector.Retry)
	if connector.Kind == "sql" || connector.Kind == "amqp" {
		c.withoutStatuses(connector.Retry)
	} else {
		c.statuses(connector.Retry.At("on"), connector.Retry.On, connector)
	}
	c.outbox(connector)
}

func (c *checker) commandConnector(connector *Connector) {
	at := connector.At("command")
	switch {
	case len(connector.Command) == 0 || connector.Command[0] == "":
		c.fail(at, "`command` needs a program.")
	case at.node.Kind == yaml.ScalarNode && strings.Contains(connector.Command[0], " "):
		c.fail(at, "no shell splits a command, so write it as a list, such as [lp, -d, office].")
	}
	for name, text := range connector.Env {
		if name == "" || strings.Contains(name, "=") {
			c.fail(connector.At("env").At(name), "the name of an environment variable can't be empty, or hold =.")
		}
		c.Secrets.addUse(name, text)
	}
	option := ""
	for _, arg := range connector.Command {
		if name, text, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(arg, "-") {
			c.Secrets.addUse(name, text)
		} else if !strings.HasPrefix(arg, "-") {
			c.Secrets.addUse(option, arg)
		}
		option = ""
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			option = arg
		}
	}
	connector.Concurrency = cmp.Or(connector.Concurrency, commandsAtOnce)
}
