package interp

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// MakeBody evaluates a body. For one that is text, it also gives the content type if it knows
// it: the event's for the event's own bytes, and XML's or JSON's for a document written as text.
func MakeBody(t *config.Template, scope expression.Scope, event *job.Event) (value.Doc, string, error) {
	if t == nil {
		return nil, "", nil
	}
	if text, ok := t.Source().(string); ok && strings.IndexAny(strings.TrimSpace(text), "<{[") == 0 {
		pieces, err := t.Pieces(scope)
		document, contentType := writeDocument(pieces)
		return value.Store(document), contentType, err
	}
	body, err := t.Eval(scope)
	if text, ok := body.(string); t.Uses("event") && (ok && text == string(event.Raw.Data()) || value.Equal(body, value.Bytes(event.Raw.Bytes))) {
		return value.Store(body), event.ContentType(), err
	}
	return value.Store(body), "", err
}

// makeBodyIn is MakeBody for a call that has a format.
func makeBodyIn(format job.Format, t *config.Template, scope expression.Scope, event *job.Event) (value.Doc, string, error) {
	if text, ok := t.Source().(string); !ok || format != job.FormFormat || !strings.Contains(text, "=") {
		return MakeBody(t, scope, event)
	}
	pieces, err := t.Pieces(scope)
	if !slices.ContainsFunc(pieces, func(p expression.Piece) bool { return strings.Contains(p.Literal, "=") }) {
		return MakeBody(t, scope, event)
	}
	var form string
	for _, piece := range pieces {
		form += piece.Literal + url.QueryEscape(value.Text(piece.Value))
	}
	return value.Store(strings.TrimSpace(form)), wire.FormType, err
}

// writeDocument joins text that is XML or JSON, with each value escaped to stay a value.
func writeDocument(pieces []expression.Piece) (document, contentType string) {
	if strings.HasPrefix(strings.TrimSpace(expression.Join(pieces[:min(1, len(pieces))])), "<") {
		return writeXML(pieces), wire.XMLType
	}
	document = writeJSON(pieces)
	if _, err := value.ParseJSON([]byte(document)); err == nil {
		return document, wire.JSONType
	}
	return expression.Join(pieces), ""
}

func writeXML(pieces []expression.Piece) string {
	var document strings.Builder
	inCDATA := false
	for _, piece := range pieces {
		document.WriteString(piece.Literal)
		if open, end := strings.LastIndex(piece.Literal, "<![CDATA["), strings.LastIndex(piece.Literal, "]]>"); open != end {
			inCDATA = open > end
		}
		escaped := wire.EscapeXML(value.Text(piece.Value))
		if inCDATA && piece.IsValue {
			escaped = "]]>" + escaped + "<![CDATA["
		}
		document.WriteString(escaped)
	}
	return document.String()
}

func writeJSON(pieces []expression.Piece) string {
	var document []byte
	inString := false
	for _, piece := range pieces {
		switch {
		case !piece.IsValue:
			document = append(document, piece.Literal...)
			quotes := strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(piece.Literal), `"`)
			inString = inString != (quotes%2 == 1)
		case inString:
			quoted := value.JSON(value.Text(piece.Value))
			document = append(document, quoted[1:len(quoted)-1]...)
		default:
			document = value.AppendJSON(document, piece.Value)
		}
	}
	return string(document)
}

func makeReply(r *config.Reply, scope expression.Scope, event *job.Event) (*job.Reply, error) {
	reply := &job.Reply{Status: http.StatusOK}
	status, errStatus := r.Status.Eval(scope)
	if status != nil {
		reply.Status, errStatus = config.ReplyStatus(status)
	}
	headers, errHeaders := makeHeaders(r.Headers, scope)
	body, contentType, errBody := MakeBody(r.Body, scope, event)
	if contentType != "" && headers["content-type"] == "" {
		if headers == nil {
			headers = map[string]string{}
		}
		headers["content-type"] = contentType
	}
	reply.Headers, reply.Body = headers, body
	return reply, cmp.Or(errStatus, errHeaders, errBody)
}
