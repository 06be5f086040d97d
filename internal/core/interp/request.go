package interp

import (
	"cmp"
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

// FillRequest evaluates a call's method, path, query and headers, any of which may be nil.
func FillRequest(call *job.Call, method, path, query, headers *config.Template, scope expression.Scope) error {
	verb, errMethod := method.Text(scope)
	address, errPath := requestPath(path, query, scope)
	fields, errHeaders := makeHeaders(headers, scope)
	call.Method, call.Path, call.Headers = strings.ToUpper(verb), address, fields
	return cmp.Or(errMethod, errPath, errHeaders)
}

// requestPath escapes each value, so that it stays within its own segment or parameter.
func requestPath(template, query *config.Template, scope expression.Scope) (string, error) {
	pieces, err := template.Pieces(scope)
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
			return "", fmt.Errorf("a value in the path %s is empty, which would address another resource", template.Source())
		default:
			path += url.PathEscape(text)
		}
	}
	segments, _, hasQuery := strings.Cut(path, "?")
	if slices.ContainsFunc(strings.Split(segments, "/"), func(s string) bool { return s == "." || s == ".." }) {
		return "", errors.New(`a path can't have "." or ".." as a segment`)
	}
	parameters, err := query.Object(scope)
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
