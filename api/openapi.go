package api

import (
	"net/http"
	"slices"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/openapi"
	"github.com/undercover/undercover/starter"
)

// describes serves a listener's OpenAPI document. It says nothing of the config.
func describes(api openapi.API) gin.HandlerFunc {
	document := sync.OnceValue(api.JSON)
	return func(c *gin.Context) { c.Data(http.StatusOK, wire.JSONType, document()) }
}

var (
	problemBody = openapi.Body{Media: inbound.ProblemType, Like: inbound.Problem{}}
	filters     = []openapi.Parameter{
		openapi.InQuery("status", "", starter.Status("")),
		openapi.InQuery("agent", "An agent, or an integration.", ""),
		openapi.InQuery("queue", "", ""),
		openapi.InQuery("connector", "The connector of a queued call.", ""),
		openapi.InQuery("parent", "The id of the job that made them.", ""),
		openapi.InQuery("key", "The key against duplicates.", ""),
		openapi.InQuery("since", "A time such as 2027-01-31T09:00:00Z, or a length of time such as 2h.", ""),
	}
	pagedFilters = slices.Concat(filters, []openapi.Parameter{
		openapi.InQuery("limit", "The most jobs on a page: 100 by default, 1000 at most.", 0),
		openapi.InQuery("next", "From the page before.", ""),
	})
)
