// Package soap is the trigger of agents that are operations of a web service, in SOAP 1.1 and 1.2.
package soap

import (
	"net/http"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/trigger"
)

const kind = "soap"

func init() {
	trigger.Register(trigger.Kind{Name: kind, Settings: func() config.Trigger { return &Trigger{} }, Endpoints: endpoints})
}

// Trigger is an agent's `soap`.
type Trigger struct {
	Operation *Operation `json:"soap" kind:"true" doc:"Publishes a web service's operation, as Service/operation."`
}

func operationOf(a *config.Agent) *Operation { return a.Trigger.(*Trigger).Operation }

// published returns an agent's operation as its WSDL and its responses need it.
func published(a *config.Agent) wire.Operation {
	op := operationOf(a)
	return wire.Operation{Agent: a, Service: op.Service, Name: op.Name, Outputs: op.Outputs}
}

// Describe implements config.Trigger.
func (t *Trigger) Describe() string { return "soap " + t.Operation.Operation }

// Endpoint implements config.RequestTrigger.
func (t *Trigger) Endpoint() config.Endpoint {
	return config.Endpoint{Method: http.MethodPost, Path: "/soap/" + t.Operation.Service, Match: "operation " + t.Operation.Name}
}

// Operation is one operation of a web service that the hub publishes.
type Operation struct {
	config.Source `json:"-"`
	Operation     string        `json:"operation" doc:"Service/operation. It is served at /soap/<Service>. May stand alone: soap: Customers/create."`
	Namespace     string        `json:"namespace" doc:"The WSDL's target namespace. Default urn:undercover:<Service>. Requests may use any."`
	Outputs       config.Inputs `json:"outputs" doc:"The fields of the response, declared like inputs. Default: the keys of output, of any type."`

	Service string `json:"-"`
	Name    string `json:"-"`
}

// ShorthandKey names the key that a single value stands for.
func (*Operation) ShorthandKey() string { return "operation" }

// Check implements config.Trigger.
func (t *Trigger) Check(c *config.Checker, a *config.Agent) {
	op := t.Operation
	op.Service, op.Name, _ = strings.Cut(op.Operation, "/")
	if !config.XMLName.MatchString(op.Service) || !config.XMLName.MatchString(op.Name) {
		c.Fail(a.At("soap"), "`soap` is a service and an operation, such as Customers/create. Each starts with a letter and has no spaces.")
	}
	for _, other := range c.Triggered(kind, op.Service) {
		switch theirs := operationOf(other); {
		case theirs.Name == op.Name:
			c.Fail(a.At("soap"), "%s publishes %s too, and a call has only one answer.", other.Label(), op.Operation)
		case theirs.Name+"Response" == op.Name || op.Name+"Response" == theirs.Name:
			c.Fail(a.At("soap"), "the WSDL can't have both %s and %s, as one names the other's response.", theirs.Name, op.Name)
		case theirs.Namespace != "" && op.Namespace != "" && theirs.Namespace != op.Namespace:
			c.Fail(op.At("namespace"), "%s gives the service %s another namespace.", other.Label(), op.Service)
		}
	}
	for _, output := range op.Outputs {
		c.Input(output)
	}
	elementNames(c, c.Inputs(a))
	elementNames(c, op.Outputs)
	c.Index(a, op.Service)
}

func elementNames(c *config.Checker, inputs config.Inputs) {
	for _, in := range inputs {
		if !config.XMLName.MatchString(in.Name) {
			c.Fail(in.Source, "%q can't be the name of an XML element, which a web service needs.", in.Name)
		}
		for ; in != nil; in = in.Items {
			elementNames(c, in.Fields)
		}
	}
}
