package config

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/job"
)

// DefaultTimeout limits one attempt of a call.
const DefaultTimeout = 30 * time.Second

// Connector is an outside system.
type Connector struct {
	Named
	HTTP    string            `json:"http" kind:"true" doc:"The base URL. A step's path is added to it."`
	SQL     string            `json:"sql" kind:"true" doc:"A database: postgres://, mysql:// or sqlite:PATH."`
	AMQP    string            `json:"amqp" kind:"true" doc:"An AMQP 1.0 broker: amqp:// or amqps://."`
	Headers map[string]string `json:"headers" for:"http" doc:"Sent with every call."`
	Timeout job.Duration      `json:"timeout" doc:"The limit for one attempt. Default 30s."`
	Retry   Retry             `json:"retry" doc:"How failed calls are tried again."`

	// Kind is the key that gives its address.
	Kind string `json:"-"`
	// URL is the parsed address.
	URL *url.URL `json:"-"`
}

// Retry is a retry policy as it is written.
type Retry struct {
	Source   `json:"-"`
	Delay    job.Duration `json:"delay,omitzero" doc:"The wait after the first failure. Default 1s."`
	Factor   float64      `json:"factor,omitzero" doc:"Each wait is this many times the one before. Default 2."`
	MaxDelay job.Duration `json:"max_delay,omitzero" doc:"The longest wait. Default 5m."`
	For      job.Duration `json:"for,omitzero" doc:"How long after the first failure the job breaks. Default 72h."`
	Attempts int          `json:"attempts,omitzero" doc:"The most attempts, the first included. Default: no limit."`
	On       []int        `json:"on,omitempty" doc:"The HTTP statuses that are retried. Default 401, 408, 429 and 5xx."`
}

// Backoff returns the policy with its defaults filled in.
func (r Retry) Backoff() job.Backoff {
	delay := r.Delay.Or(time.Second)
	return job.Backoff{
		Delay:    job.Duration(delay),
		Factor:   cmp.Or(r.Factor, 2),
		MaxDelay: job.Duration(r.MaxDelay.Or(max(delay, 5*time.Minute))),
		For:      job.Duration(r.For.Or(72 * time.Hour)),
		Attempts: r.Attempts,
	}
}

func (c *checker) connector(connector *Connector) {
	connector.Kind = c.kind(connector.Source, connector, label("connector", connector.Name), "")
	switch connector.Kind {
	case "http":
		connector.URL = c.webAddress(connector.At("http"), connector.HTTP)
	case "sql":
		c.sqlConnector(connector)
	case "amqp":
		c.amqpConnector(connector)
	}
	for name, text := range connector.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			c.fail(connector.At("headers").At(name), "the header %q has a character that headers can't hold.", name)
		}
		if IsCredential(name) {
			c.Secrets.addCredential(text[strings.LastIndexByte(text, ' ')+1:]) // past a scheme such as Bearer
		}
	}
	c.retry(connector.Retry)
}

// webAddress parses a URL. Its message leaves the text out, as that may hold a password.
func (c *checker) webAddress(at Source, text string) *url.URL {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		c.fail(at, "the address must be a URL that starts with http:// or https://.")
		return nil
	}
	c.Secrets.addURL(address)
	return address
}

func (c *checker) retry(r Retry) {
	if r.Has("factor") && r.Factor < 1 {
		c.fail(r.At("factor"), "factor must be 1 or more.")
	}
	if r.Has("attempts") && r.Attempts == 0 {
		c.fail(r.At("attempts"), "attempts counts the first, so it must be 1 or more. Leave it out for no limit.")
	}
	for key, length := range map[string]job.Duration{"delay": r.Delay, "max_delay": r.MaxDelay, "for": r.For} {
		if r.Has(key) && length == 0 {
			c.fail(r.At(key), "%s must be more than 0. For no retries, write attempts: 1.", key)
		}
	}
	c.statuses(r.At("on"), r.On)
}

func (c *checker) statuses(at Source, statuses []int) {
	for _, status := range statuses {
		if status != 0 && (status < 200 || status > 599) {
			c.fail(at, "%d isn't an HTTP status from 200 to 599.", status)
		}
	}
}
