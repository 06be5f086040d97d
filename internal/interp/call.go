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
	"github.com/undercover/undercover/internal/expression"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/internal/wire"
)

func (m *Machine) call(ctx context.Context, step *config.Step) error {
	call, err := m.request(step)
	if err != nil {
		return err
	}
	result, err := m.effects.Call(ctx, call)
	if err != nil {
		return err
	}
	response, _ := result.(*value.Object)
	return m.finish(job.StepDone, result, value.Text(response.Get("status")))
}

func (m *Machine) request(step *config.Step) (job.Call, error) {
	method, errMethod := step.Method.Text(m.scope)
	path, errPath := requestPath(step, m.scope)
	headers, errHeaders := makeHeaders(step.Headers, m.scope)
	body, bodyType, errBody := makeBody(step.Body, m.scope, &m.job.Event)
	statement, errSQL := m.sqlCall(step)
	message, errAMQP := m.amqpCall(step)
	return job.Call{
		SQL: statement, AMQP: message,
		Connector: step.Call, Key: m.key(), Method: strings.ToUpper(method), Path: path, Headers: headers,
		Body: body, BodyType: bodyType, Accept: step.Accept, Timeout: step.Timeout,
	}, cmp.Or(errMethod, errPath, errHeaders, errBody, errSQL, errAMQP)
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
