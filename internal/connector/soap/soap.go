// Package soap is the connector to SOAP services.
package soap

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	web "github.com/undercover/undercover/internal/connector/http"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

const kind = "soap"

func init() {
	connector.Register(connector.Kind{
		ConnectorKind: config.ConnectorKind{
			Name: kind, Results: []string{"status", "headers", "body"}, Statuses: web.Statuses,
			Settings: func() config.ConnectorSettings { return &Settings{} }, Keys: func() config.CallKeys { return &Keys{} },
		},
		Open: open, Mock: web.Mock,
		Describe: func(call job.Call, description *value.Object) {
			web.Describe(call, description)
			if p := job.PartOf[part](call, kind); p != nil {
				description.Set("operation", p.Operation)
			}
		},
	})
}

// Settings are a connector's keys.
type Settings struct {
	Address string `json:"soap" kind:"true" doc:"The URL of a SOAP service."`
	web.Web
	Version   string `json:"version" enum:"1.1,1.2" doc:"The version of SOAP. Default 1.1."`
	Namespace string `json:"namespace" doc:"The namespace of operations that name none."`
	Elements  string `json:"elements" enum:"qualified,unqualified" doc:"Whether a body's fields are in the operation's namespace, as the WSDL's elementFormDefault says. Default qualified."`
}

// Check implements config.ConnectorSettings.
func (s *Settings) Check(c *config.Checker, to *config.Connector) { s.CheckAt(c, to, s.Address) }

// Keys are a call's.
type Keys struct {
	web.Target
	Operation string           `json:"operation,omitzero" doc:"The element around the body, as {namespace}Name."`
	Action    string           `json:"action,omitzero" doc:"The SOAP action. Default: empty."`
	Header    *config.Template `json:"soap_header,omitzero" doc:"The blocks of the envelope's header, by name."`
}

var operationName = regexp.MustCompile(`^(\{[^{}]+\})?[\pL_][\pL\p{Nd}_.-]*$`)

// Check implements config.CallKeys.
func (k *Keys) Check(c *config.Checker, step *config.Step, _ *config.Connector) {
	k.CheckIn(c, step)
	switch text, _ := step.Body.Source().(string); {
	case k.Operation == "" && step.Body == nil:
		c.Fail(step.Source, "a SOAP call needs `operation`, such as \"{urn:billing}OpenAccount\", or a `body` in XML.")
	case k.Operation != "" && !operationName.MatchString(k.Operation):
		c.Fail(step.At("operation"), "%q isn't an operation's name. Write it in quotes, as \"{namespace}Name\".", k.Operation)
	case k.Operation != "" && strings.HasPrefix(strings.TrimSpace(text), "<"):
		c.Fail(step.At("operation"), "a `body` in XML has the operation as its root element, so leave `operation` out.")
	case !httpguts.ValidHeaderFieldValue(k.Action):
		c.Fail(step.At("action"), "`action` has a character that headers can't hold.")
	}
}

// Fill implements config.CallKeys.
func (k *Keys) Fill(call *job.Call, _ *config.Step, scope expression.Scope, event *job.Event) error {
	header, _, err := interp.MakeBody(k.Header, scope, event)
	if k.Operation != "" || k.Action != "" || k.Header != nil {
		call.SetPart(kind, part{k.Operation, k.Action, header})
	}
	return cmp.Or(interp.FillRequest(call, nil, k.Path, k.Query, k.Headers, scope), err)
}

// part is the part of a call that is particular to SOAP.
type part struct {
	// Operation is the element around the body, as {namespace}name or name.
	Operation string    `json:"operation,omitzero"`
	Action    string    `json:"action,omitzero"`
	Header    value.Doc `json:"header,omitzero"`
}
