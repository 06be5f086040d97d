// Package http is the connector to HTTP servers. The SOAP connector is built on it.
package http

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// Statuses are those of HTTP.
var Statuses = &config.StatusRange{What: "an HTTP status", Lowest: 200, Highest: 599}

func init() {
	connector.Register(connector.Kind{
		ConnectorKind: config.ConnectorKind{
			Name: "http", Takes: []string{"format", "accept"}, Results: []string{"status", "headers", "body"}, Statuses: Statuses,
			Settings: func() config.ConnectorSettings { return &Settings{} }, Keys: func() config.CallKeys { return &Keys{} },
		},
		Open: func(c *config.Connector, secrets *config.Secrets) (connector.Driver, error) {
			return NewDriver(c, &c.Settings.(*Settings).Web, secrets), nil
		},
		Mock: Mock, Describe: Describe,
	})
}

// Settings are a connector's keys.
type Settings struct {
	Address string `json:"http" kind:"true" doc:"The base URL. A step's path is added to it."`
	Web
	Format job.Format `json:"format" enum:"json,form,xml,raw" doc:"How bodies are written. By default text and bytes go as they are, and the rest as JSON."`
}

// Check implements config.ConnectorSettings.
func (s *Settings) Check(c *config.Checker, to *config.Connector) {
	s.CheckAt(c, to, s.Address)
	to.Format = s.Format
	for name, text := range s.Headers {
		if strings.EqualFold(name, "Content-Type") {
			to.Format = cmp.Or(to.Format, config.FormatOf(text))
		}
	}
}

// Keys are a call's.
type Keys struct {
	Method *config.Template `json:"method,omitzero" doc:"The HTTP method. Default POST."`
	Target
}

// Target is the keys that HTTP and SOAP calls share.
type Target struct {
	Path    *config.Template `json:"path,omitzero" doc:"Added to the connector's URL. Values in it are escaped."`
	Query   *config.Template `json:"query,omitzero" doc:"Query parameters, by name."`
	Headers *config.Template `json:"headers,omitzero" doc:"Headers, by name."`
}

// CheckIn checks them as keys of a step.
func (t *Target) CheckIn(c *config.Checker, step *config.Step) {
	if path, _, _ := strings.Cut(value.Text(t.Path.Source()), "?"); strings.Contains(path, "://") {
		c.Fail(step.At("path"), "`path` is added to the connector's URL, so it can't be a URL itself.")
	}
	c.Keyed(step.At("query"), t.Query)
	c.Keyed(step.At("headers"), t.Headers)
}

// Check implements config.CallKeys.
func (k *Keys) Check(c *config.Checker, step *config.Step, to *config.Connector) {
	k.CheckIn(c, step)
	if method := value.Text(k.Method.Source()); k.Method != nil && k.Method.Constant() && !httpguts.ValidHeaderFieldName(method) {
		c.Fail(step.At("method"), "%q isn't an HTTP method.", method)
	}
	headers, _ := k.Headers.Source().(*value.Object)
	if !slices.ContainsFunc(headers.Keys(), func(name string) bool { return strings.EqualFold(name, "Content-Type") }) {
		step.Format = cmp.Or(step.Format, to.Format)
	}
}

// Fill implements config.CallKeys.
func (k *Keys) Fill(call *job.Call, _ *config.Step, scope expression.Scope, _ *job.Event) error {
	return interp.FillRequest(call, k.Method, k.Path, k.Query, k.Headers, scope)
}

// Describe is the kind's.
func Describe(call job.Call, description *value.Object) {
	description.Set("method", cmp.Or(call.Method, http.MethodPost))
	description.Set("path", call.Path)
	description.Set("headers", interp.TextObject(call.Headers))
}

// Mock is the kind's.
func Mock(c *config.Connector, secrets *config.Secrets, call job.Call, mock *config.Mock) (any, error) {
	data, contentType := wire.Write(value.Store(mock.Body.Value()))
	r := &Response{
		Response:  &http.Response{StatusCode: cmp.Or(mock.Status, http.StatusOK), Header: http.Header{}},
		connector: call.Connector, secrets: secrets, Data: data,
	}
	if contentType != "" {
		r.Header.Set("Content-Type", contentType)
	}
	for name, text := range mock.Headers {
		r.Header.Set(name, text)
	}
	if r.StatusCode/100 != 2 && !slices.Contains(call.Accept, r.StatusCode) {
		return nil, (&Driver{config: c}).Refusal(r, call)
	}
	return r.Result(r.Value())
}
