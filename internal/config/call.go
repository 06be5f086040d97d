package config

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

func (c *checker) call(step *Step, _ scope, owner string) {
	connector := lookup(c, step.At("call"), owner, "connector", step.Call, c.Connectors)
	if connector != nil && connector.Kind != "" {
		c.keysFor(step.Source, reflect.TypeFor[Step](), connector)
		c.statuses(step.At("accept"), step.Accept, connector)
		c.soapCall(step, connector)
		c.sqlCall(step, connector)
		c.amqpCall(step, connector)
		step.inherit(connector)
	}
	method := value.Text(step.Method.Source())
	if step.Method != nil && step.Method.Constant() && !httpguts.ValidHeaderFieldName(method) {
		c.fail(step.At("method"), "%q isn't an HTTP method.", method)
	}
	path, _, _ := strings.Cut(value.Text(step.Path.Source()), "?")
	if strings.Contains(path, "://") {
		c.fail(step.At("path"), "`path` is added to the connector's URL, so it can't be a URL itself.")
	}
	c.keyed(step.At("query"), step.Query)
	c.keyed(step.At("headers"), step.Headers)
	c.args(step)
}

// keysFor reports the keys of a step, or of an integration's target, that its kind of connector doesn't take.
func (c *checker) keysFor(at Source, keys reflect.Type, connector *Connector) {
	for _, f := range Fields(keys) {
		kinds := f.Connectors()
		if kinds != nil && at.Has(f.Key) && !slices.Contains(kinds, connector.Kind) {
			c.note(at.At(f.Key), "`%s` is for `%s` connectors, and %q is `%s`.", f.Key, strings.Join(kinds, "` and `"), connector.Name, connector.Kind)
		}
	}
}

// inherit copies what a connector says about how its calls are made, as that belongs to a job's steps.
func (s *Step) inherit(connector *Connector) {
	if connector.queues(s) {
		s.Mode, s.Outbox = QueueMode, &connector.Outbox
	}
	headers, _ := s.Headers.Source().(*value.Object)
	if !slices.ContainsFunc(headers.Keys(), func(name string) bool { return strings.EqualFold(name, "Content-Type") }) {
		s.Format = cmp.Or(s.Format, connector.Format)
	}
	s.PastOptions = slices.Contains(connector.Command, "--")
}

// FormatOf is the format that a content type calls for, if it isn't the default.
func FormatOf(contentType string) job.Format {
	media, _, _ := strings.Cut(contentType, ";")
	media = strings.ToLower(strings.TrimSpace(media))
	switch {
	case media == "application/x-www-form-urlencoded":
		return job.FormFormat
	case strings.HasSuffix(media, "/xml") || strings.HasSuffix(media, "+xml"):
		return job.XMLFormat
	}
	return ""
}

var operationName = regexp.MustCompile(`^(\{[^{}]+\})?[\pL_][\pL\p{Nd}_.-]*$`)

func (c *checker) soapCall(step *Step, connector *Connector) {
	text, _ := step.Body.Source().(string)
	switch {
	case connector.Kind != "soap":
	case step.Operation == "" && step.Body == nil:
		c.fail(step.Source, "a SOAP call needs `operation`, such as \"{urn:billing}OpenAccount\", or a `body` in XML.")
	case step.Operation != "" && !operationName.MatchString(step.Operation):
		c.fail(step.At("operation"), "%q isn't an operation's name. Write it in quotes, as \"{namespace}Name\".", step.Operation)
	case step.Operation != "" && strings.HasPrefix(strings.TrimSpace(text), "<"):
		c.fail(step.At("operation"), "a `body` in XML has the operation as its root element, so leave `operation` out.")
	case !httpguts.ValidHeaderFieldValue(step.Action):
		c.fail(step.At("action"), "`action` has a character that headers can't hold.")
	}
}
