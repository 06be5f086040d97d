// Package openapi writes an OpenAPI 3.1 document, with the schemas of bodies taken from Go types.
package openapi

import (
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

// API is all that one listener serves.
type API struct {
	Title, Description string
	// Problem is the body of an error answer.
	Problem    Body
	Operations []Operation
}

// Operation is a path, and what some methods do there.
type Operation struct {
	// Methods are separated by spaces. Path names its parameters in braces.
	Methods, Path string
	// ID names it in generated clients. With several methods, each is added to it.
	ID, Summary string
	Parameters  []Parameter
	// Takes lists the bodies that it reads. None is required.
	Takes   []Body
	Answers []Answer
	// Refusals are the bodies of its error answers, if its format has its own.
	Refusals []Body
	// Open is set if it never asks for credentials.
	Open bool
}

// Parameter is an optional one, In the query or a header. Like is a value of its type.
type Parameter struct {
	In, Name, Description string
	Like                  any
}

// Body is a media type. Like is a value of the type that it encodes, or nil for any content.
type Body struct {
	Media string
	Like  any
}

// Answer is one way that an operation succeeds.
type Answer struct {
	Status      int
	Description string
	Bodies      []Body
}

var object = value.NewObject

// JSON returns the document.
func (a API) JSON() []byte {
	types, paths := newSchemas(), object()
	for _, op := range a.Operations {
		item, known := paths.Get(op.Path).(*value.Object)
		if !known {
			item = object()
			paths.Set(op.Path, item)
		}
		for method := range strings.FieldsSeq(op.Methods) {
			item.Set(strings.ToLower(method), a.operation(op, method, types))
		}
	}
	return value.JSON(object(
		"openapi", "3.1.0",
		"info", object("title", a.Title, "description", a.Description, "version", "1"),
		// The empty choice is for a config without callers, and for public agents.
		"security", []any{object("bearer", []any{}), object("basic", []any{}), object()},
		"paths", paths,
		"components", object("schemas", types.named, "securitySchemes", object(
			"bearer", object("type", "http", "scheme", "bearer", "description", "A caller's token."),
			"basic", object("type", "http", "scheme", "basic", "description", "A caller's name and token."),
		)),
	))
}

func (a API) operation(op Operation, method string, types *schemas) *value.Object {
	id := op.ID
	if method != op.Methods {
		id += method[:1] + strings.ToLower(method[1:])
	}
	described := object("operationId", id, "summary", op.Summary)
	if parameters := op.parameters(types); len(parameters) > 0 {
		described.Set("parameters", parameters)
	}
	if len(op.Takes) > 0 && method != http.MethodGet && method != http.MethodHead && method != http.MethodTrace {
		described.Set("requestBody", object("content", content(types, op.Takes...)))
	}
	responses := object()
	for _, answer := range op.Answers {
		responses.Set(strconv.Itoa(answer.Status), object("description", answer.Description, "content", content(types, answer.Bodies...)))
	}
	refusals := op.Refusals
	if refusals == nil {
		refusals = []Body{a.Problem}
	}
	responses.Set("default", object("description", "A refusal that names its cause. 429 and 503 come with Retry-After.", "content", content(types, refusals...)))
	described.Set("responses", responses)
	if op.Open {
		described.Set("security", []any{})
	}
	return described
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func (op Operation) parameters(types *schemas) (all []any) {
	for _, match := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
		all = append(all, object("in", "path", "name", match[1], "required", true, "schema", object("type", "string")))
	}
	for _, p := range op.Parameters {
		all = append(all, object("in", p.In, "name", p.Name, "description", p.Description, "schema", types.of(reflect.TypeOf(p.Like))))
	}
	return all
}

func content(types *schemas, bodies ...Body) *value.Object {
	byMedia := object()
	for _, body := range bodies {
		byMedia.Set(body.Media, object("schema", types.of(reflect.TypeOf(body.Like))))
	}
	return byMedia
}
