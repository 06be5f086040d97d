// Package amqp is the connector to AMQP 1.0 brokers.
package amqp

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/connector/amqp/broker"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

const kind = "amqp"

func init() {
	connector.Register(connector.Kind{
		ConnectorKind: config.ConnectorKind{
			Name: kind, Results: []string{"message_id"},
			Settings: func() config.ConnectorSettings { return &Settings{} }, Keys: func() config.CallKeys { return &Keys{} },
		},
		Open: func(c *config.Connector, _ *config.Secrets) (connector.Driver, error) {
			return &driver{config: c, lock: semaphore.NewWeighted(1)}, nil
		},
		Mock: func(_ *config.Connector, _ *config.Secrets, call job.Call, _ *config.Mock) (any, error) {
			return value.NewObject("message_id", call.Key), nil
		},
		Describe: func(call job.Call, description *value.Object) {
			description.Set("address", job.PartOf[broker.Envelope](call, kind).Address)
		},
	})
}

// Settings are a connector's keys.
type Settings struct {
	Address string     `json:"amqp" kind:"true" doc:"An AMQP 1.0 broker: amqp:// or amqps://."`
	TLS     config.TLS `json:"tls" doc:"A private CA, and a client certificate."`

	url *url.URL
}

// Check implements config.ConnectorSettings.
func (s *Settings) Check(c *config.Checker, to *config.Connector) {
	address, err := url.Parse(s.Address)
	if err != nil || address.Host == "" || address.Scheme != "amqp" && address.Scheme != "amqps" {
		c.Fail(to.At(kind), "the address must be a URL that starts with amqp:// or amqps://. In a password, write / as %%2F, # as %%23 and ? as %%3F.")
		return
	}
	c.Secrets.AddURL(address)
	s.url = address
	c.TLS(&s.TLS)
	if to.Has("tls") && address.Scheme != "amqps" {
		c.Fail(to.At("tls"), "`tls` needs an address that starts with amqps://.")
	}
}

// Dial connects to a connector of this kind.
func Dial(ctx context.Context, c *config.Connector) (*broker.Connection, error) {
	s := c.Settings.(*Settings)
	return broker.Dial(ctx, s.url, s.TLS.Config)
}

// Keys are a call's.
type Keys struct {
	Address    *config.Template `json:"address,omitzero" doc:"The broker's queue or topic to send to. Values in it are escaped."`
	Subject    *config.Template `json:"subject,omitzero" doc:"The subject of a message to a broker."`
	Properties *config.Template `json:"properties,omitzero" doc:"The application properties of a message to a broker, by name."`
}

// Check implements config.CallKeys.
func (k *Keys) Check(c *config.Checker, step *config.Step, _ *config.Connector) {
	if k.Address.Source() == nil {
		c.Fail(step.Source, "a call to a broker needs an `address`.")
	}
	c.Keyed(step.At("properties"), k.Properties)
}

// Fill implements config.CallKeys.
func (k *Keys) Fill(call *job.Call, _ *config.Step, scope expression.Scope, _ *job.Event) error {
	pieces, errAddress := k.Address.Pieces(scope)
	subject, errSubject := k.Subject.Text(scope)
	properties, errProperties := k.Properties.Object(scope)
	envelope := broker.Envelope{Subject: subject}
	if properties.Len() > 0 {
		envelope.Properties = value.Store(properties)
	}
	for _, piece := range pieces {
		text := value.Text(piece.Value)
		if piece.IsValue && text == "" {
			return fmt.Errorf("a value in the address %s is empty, which would name another queue", k.Address.Source())
		}
		envelope.Address += piece.Literal + url.PathEscape(text)
	}
	call.SetPart(kind, envelope)
	return cmp.Or(errAddress, errSubject, errProperties)
}
