package api

import (
	"net/http"
	"slices"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/web/openapi"
	"github.com/undercover/undercover/starter"
)

// describes serves a listener's OpenAPI document. It says nothing of the config.
func describes(api openapi.API) gin.HandlerFunc {
	document := sync.OnceValue(api.JSON)
	return func(c *gin.Context) { c.Data(http.StatusOK, wire.JSONType, document()) }
}

func jsonOf(like any) []openapi.Body { return []openapi.Body{{Media: wire.JSONType, Like: like}} }

func media(types ...string) (bodies []openapi.Body) {
	for _, name := range types {
		bodies = append(bodies, openapi.Body{Media: name})
	}
	return bodies
}

func gives(description string, bodies []openapi.Body) []openapi.Answer {
	return []openapi.Answer{{Status: http.StatusOK, Description: description, Bodies: bodies}}
}

func inQuery(name, description string, like any) openapi.Parameter {
	return openapi.Parameter{In: "query", Name: name, Description: description, Like: like}
}

var (
	problemBody = openapi.Body{Media: problemType, Like: Problem{}}
	eventBodies = media(wire.JSONType, wire.FormType, "application/xml", "*/*")

	eventParameters = []openapi.Parameter{
		inQuery("wait", "How long to wait for the jobs' results, such as 10s. 10m at most.", ""),
		{In: "header", Name: "Idempotency-Key", Description: "Events with the same agent, caller and key make one job.", Like: ""},
		{In: "header", Name: "traceparent", Description: "A W3C trace context, which the jobs' calls carry on.", Like: ""},
	}
	eventAnswers = []openapi.Answer{
		{Status: http.StatusAccepted, Description: "The jobs are stored. The list is empty if every agent's `if` said no.", Bodies: jsonOf(Accepted{})},
		{Status: http.StatusOK, Description: "The sender waited, and the jobs have stopped.", Bodies: jsonOf(Accepted{})},
	}

	filters = []openapi.Parameter{
		inQuery("status", "", starter.Status("")),
		inQuery("agent", "An agent, or an integration.", ""),
		inQuery("queue", "", ""),
		inQuery("connector", "The connector of a queued call.", ""),
		inQuery("parent", "The id of the job that made them.", ""),
		inQuery("key", "The key against duplicates.", ""),
		inQuery("since", "A time such as 2027-01-31T09:00:00Z, or a length of time such as 2h.", ""),
	}
	pagedFilters = slices.Concat(filters, []openapi.Parameter{
		inQuery("limit", "The most jobs on a page: 100 by default, 1000 at most.", 0),
		inQuery("next", "From the page before.", ""),
	})
)
