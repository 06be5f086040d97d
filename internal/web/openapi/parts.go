package openapi

import "net/http"

// JSON is a body that encodes the type of a value, or any JSON for nil.
func JSON(like any) []Body { return []Body{{Media: "application/json", Like: like}} }

// Media is bodies of some media types, with any content.
func Media(types ...string) (bodies []Body) {
	for _, name := range types {
		bodies = append(bodies, Body{Media: name})
	}
	return bodies
}

// Gives is the one answer of an operation that succeeds with 200.
func Gives(description string, bodies []Body) []Answer {
	return []Answer{{Status: http.StatusOK, Description: description, Bodies: bodies}}
}

// InQuery is a parameter of the query.
func InQuery(name, description string, like any) Parameter {
	return Parameter{In: "query", Name: name, Description: description, Like: like}
}
