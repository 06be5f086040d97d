package api

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/hub/observe"
	"github.com/undercover/undercover/internal/trigger"
	"github.com/undercover/undercover/internal/web/openapi"
)

// pathParameter matches one in OpenAPI's spelling.
var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// Inbound returns the handler of the listener that events come in on.
func (s *Server) Inbound() http.Handler {
	router := s.engine(observed)
	router.GET("/openapi.json", describes(inboundAPI()))
	for _, endpoint := range trigger.Endpoints() {
		path := pathParameter.ReplaceAllString(endpoint.Path, ":$1")
		if endpoint.Rest {
			path = pathParameter.ReplaceAllString(endpoint.Path, "*$1")
		}
		router.Match(strings.Fields(endpoint.Methods), path, func(c *gin.Context) { s.requests().Handle(c, endpoint) })
	}
	return router
}

func inboundAPI() openapi.API {
	api := openapi.API{
		Title: "Undercover events", Problem: problemBody,
		Description: "Takes events. A success means that their jobs are on disk. An agent's `reply` or `ack` replaces the answers described here.",
	}
	for _, endpoint := range trigger.Endpoints() {
		api.Operations = append(api.Operations, endpoint.Operation)
	}
	api.Operations = append(api.Operations, openapi.Operation{
		Methods: "GET", Path: "/openapi.json", ID: "openAPI", Summary: "Describe this listener", Open: true, Answers: openapi.Gives("This document.", openapi.JSON(nil)),
	})
	return api
}

// observed counts a request, and carries its trace context to the jobs that it makes.
func observed(c *gin.Context) {
	ctx, end := observe.Receiving(c.Request, c.FullPath())
	if ctx != c.Request.Context() {
		c.Request = c.Request.WithContext(ctx)
	}
	c.Next()
	end(c.Writer.Status())
}
