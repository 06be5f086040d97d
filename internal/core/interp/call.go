package interp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

func (m *Machine) call(ctx context.Context, step *config.Step) error {
	call, err := m.request(step)
	if err != nil {
		return err
	}
	if step.Mode == config.QueueMode {
		return m.queue(step, call)
	}
	call.Caught, call.Unread = m.catcher() > 0, !m.keeps(step)
	result, err := m.effects.Call(ctx, call)
	if err != nil {
		return err
	}
	return m.finish(job.StepDone, result, statusOf(result))
}

func statusOf(result any) string {
	response, _ := result.(*value.Object)
	return value.Text(response.Get("status"))
}

func (m *Machine) request(step *config.Step) (job.Call, error) {
	method, errMethod := step.Method.Text(m.scope)
	path, errPath := requestPath(step, m.scope)
	headers, errHeaders := makeHeaders(step.Headers, m.scope)
	format := cmp.Or(step.Format, config.FormatOf(headers["content-type"]))
	body, bodyType, errBody := m.callBody(format, step.Body)
	args, errArgs := commandArgs(step, m.scope)
	envelope, errSOAP := m.soapCall(step)
	statement, errSQL := m.sqlCall(step)
	message, errAMQP := m.amqpCall(step)
	return job.Call{
		Args: args, SOAP: envelope, SQL: statement, AMQP: message,
		Connector: step.Call, Key: m.key(), Method: strings.ToUpper(method), Path: path, Headers: headers,
		Body: body, BodyType: bodyType, Format: format, Accept: step.Accept, Timeout: step.Timeout,
	}, cmp.Or(errMethod, errPath, errHeaders, errBody, errArgs, errSOAP, errSQL, errAMQP)
}

// callBody forwards an input that is passed on whole without reading it and writing it again.
func (m *Machine) callBody(format job.Format, body *config.Template) (value.Doc, string, error) {
	if stored := m.storedInput(); stored != nil && body.Is("input") {
		return stored, "", nil
	}
	return makeBodyIn(format, body, m.scope, &m.job.Event)
}

func (m *Machine) soapCall(step *config.Step) (*job.SOAPCall, error) {
	if step.Operation == "" && step.Action == "" && step.SOAPHeader == nil {
		return nil, nil
	}
	header, _, err := makeBody(step.SOAPHeader, m.scope, &m.job.Event)
	return &job.SOAPCall{Operation: step.Operation, Action: step.Action, Header: header}, err
}

// commandArgs refuses a value that the program would take for an option.
func commandArgs(step *config.Step, scope expression.Scope) ([]string, error) {
	if step.Args == nil {
		return nil, nil
	}
	values, err := step.Args.List(scope)
	sources, _ := step.Args.Source().([]any)
	args, pastOptions := make([]string, len(values)), step.PastOptions
	for i, v := range values {
		args[i] = value.Text(v)
		_, isText := v.(string)
		written := i < len(sources) && strings.HasPrefix(value.Text(sources[i]), "-")
		if isText && strings.HasPrefix(args[i], "-") && !written && !pastOptions {
			return nil, fmt.Errorf(`the value %q would be read as an option. Put "--" before it in args, or join it to its option, as in --name=${ ... }`, clip(args[i], 100))
		}
		pastOptions = pastOptions || written && args[i] == "--"
	}
	return args, err
}

// requestPath escapes each value, so that it stays within its own segment or parameter.
func requestPath(step *config.Step, scope expression.Scope) (string, error) {
	pieces, err := step.Path.Pieces(scope)
	if err != nil {
		return "", err
	}
	var path string
	for _, piece := range pieces {
		switch text := value.Text(piece.Value); {
		case !piece.IsValue:
			path += piece.Literal
		case strings.Contains(path, "?"):
			path += url.QueryEscape(text)
		case text == "":
			return "", fmt.Errorf("a value in the path %s is empty, which would address another resource", step.Path.Source())
		default:
			path += url.PathEscape(text)
		}
	}
	segments, _, hasQuery := strings.Cut(path, "?")
	if slices.ContainsFunc(strings.Split(segments, "/"), func(s string) bool { return s == "." || s == ".." }) {
		return "", errors.New(`a path can't have "." or ".." as a segment`)
	}
	parameters, err := step.Query.Object(scope)
	if query := wire.WriteQuery(parameters); query != "" && hasQuery {
		path += "&" + query
	} else if query != "" {
		path += "?" + query
	}
	return path, err
}

// makeHeaders leaves out those that are null.
func makeHeaders(t *config.Template, scope expression.Scope) (map[string]string, error) {
	fields, err := t.Object(scope)
	if fields.Len() == 0 {
		return nil, err
	}
	headers := make(map[string]string, fields.Len())
	for name, v := range fields.All() {
		text := value.Text(v)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return nil, fmt.Errorf("the header %q has a line break or another character that headers can't hold", name)
		}
		if v != nil {
			headers[strings.ToLower(name)] = text
		}
	}
	return headers, nil
}
