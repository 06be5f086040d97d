package config

import (
	"regexp"
	"strings"
)

// Operation is one operation of a web service that the hub publishes.
type Operation struct {
	Source    `json:"-"`
	Operation string `json:"operation" doc:"Service/operation. It is served at /soap/<Service>. May stand alone: soap: Customers/create."`
	Namespace string `json:"namespace" doc:"The WSDL's target namespace. Default urn:undercover:<Service>. Requests may use any."`
	Outputs   Inputs `json:"outputs" doc:"The fields of the response, declared like inputs. Default: the keys of output, of any type."`

	Service string `json:"-"`
	Name    string `json:"-"`
}

func (*Operation) shorthandKey() string { return "operation" }

// OnSOAP returns the agents of a web service's operations.
func (c *Config) OnSOAP(service string) []*Agent { return c.triggers.byService[service] }

// WebServices lists the names under /soap/.
func (c *Config) WebServices() []string { return Names(c.triggers.byService) }

// XMLName matches a name that an element or attribute may have, without a prefix.
var XMLName = regexp.MustCompile(`^[\pL_][\pL\pM\p{Nd}_.·-]*$`)

func (c *checker) operation(a *Agent) {
	op := a.SOAP
	op.Service, op.Name, _ = strings.Cut(op.Operation, "/")
	if !XMLName.MatchString(op.Service) || !XMLName.MatchString(op.Name) {
		c.fail(a.At("soap"), "`soap` is a service and an operation, such as Customers/create. Each starts with a letter and has no spaces.")
	}
	for _, other := range c.OnSOAP(op.Service) {
		switch theirs := other.SOAP; {
		case theirs.Name == op.Name:
			c.fail(a.At("soap"), "%s publishes %s too, and a call has only one answer.", other.label(), op.Operation)
		case theirs.Name+"Response" == op.Name || op.Name+"Response" == theirs.Name:
			c.fail(a.At("soap"), "the WSDL can't have both %s and %s, as one names the other's response.", theirs.Name, op.Name)
		case theirs.Namespace != "" && op.Namespace != "" && theirs.Namespace != op.Namespace:
			c.fail(op.At("namespace"), "%s gives the service %s another namespace.", other.label(), op.Service)
		}
	}
	for _, output := range op.Outputs {
		c.input(output)
	}
	c.elementNames(a.body(c.Config).Inputs)
	c.elementNames(op.Outputs)
	index(&c.triggers.byService, op.Service, a)
}

func (c *checker) elementNames(inputs Inputs) {
	for _, in := range inputs {
		if !XMLName.MatchString(in.Name) {
			c.fail(in.Source, "%q can't be the name of an XML element, which a web service needs.", in.Name)
		}
		for ; in != nil; in = in.Items {
			c.elementNames(in.Fields)
		}
	}
}
