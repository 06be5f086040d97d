package api

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/web/console"
	"github.com/undercover/undercover/internal/web/openapi"
	"github.com/undercover/undercover/starter"
)

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	server := &Server{Hub: (*starter.Starter)(new(hub.Hub).Handle())}
	for name, listener := range map[string]struct {
		handler http.Handler
		api     openapi.API
	}{"admin": {server.Admin(), adminAPI}, "inbound": {server.Inbound(), inboundAPI()}} {
		t.Run(name, func(t *testing.T) {
			var document struct {
				Paths map[string]map[string]struct{ OperationID string }
			}
			require.NoError(t, json.Unmarshal(listener.api.JSON(), &document))
			var described []string
			ids := map[string]bool{}
			for path, operations := range document.Paths {
				for method, operation := range operations {
					require.False(t, ids[operation.OperationID], "two operations are called %s", operation.OperationID)
					described = append(described, strings.ToUpper(method)+" "+path)
					ids[operation.OperationID] = true
				}
			}
			require.ElementsMatch(t, served(listener.handler.(*gin.Engine)), described)
		})
	}
}

// served leaves out the console's pages, and CONNECT, which OpenAPI has no word for.
func served(router *gin.Engine) (routes []string) {
	for _, route := range router.Routes() {
		if route.Method != http.MethodConnect && route.Path != "/" && !strings.HasPrefix(route.Path, console.Prefix) {
			routes = append(routes, route.Method+" "+regexp.MustCompile(`[:*](\w+)`).ReplaceAllString(route.Path, "{$1}"))
		}
	}
	return routes
}

func TestOpenAPIHasEveryFilter(t *testing.T) {
	var names []string
	for _, parameter := range pagedFilters {
		names = append(names, parameter.Name)
	}
	require.ElementsMatch(t, admin.FilterParameters, names)
}
