// Package api is the hub's HTTP, on gin. It turns each wire format into the one event type, and
// outcomes into answers. Inbound takes events; Admin operates the hub.
package api

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/hub/observe"
	"github.com/undercover/undercover/starter"
)

// Server makes the handlers of a hub's two listeners.
type Server struct {
	Hub *starter.Starter
	// Room returns an error while new events can't be stored. It may be nil.
	Room func() error
	// UI is the address of Temporal's Web UI, for links. It may be empty.
	UI string
	// Stopping ends when the process begins to stop, which ends the waits of senders. It may be nil.
	Stopping context.Context

	// callers holds the bodies of requests that are let in by their headers. strangers holds the rest,
	// signed ones too, as only a whole body shows whether its signature is right.
	callers, strangers bodyRoom
}

var releaseMode = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

// router returns the inbound listener's engine, for the formats to add their routes to.
func (s *Server) router() *gin.Engine {
	router := s.engine(observed)
	router.GET("/openapi.json", describes(inboundAPI))
	return router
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

// engine returns an engine on which every failure is a problem answer.
func (s *Server) engine(outermost ...gin.HandlerFunc) *gin.Engine {
	releaseMode()
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.Use(outermost...)
	router.Use(gin.CustomRecoveryWithWriter(nil, func(c *gin.Context, cause any) {
		s.Hub.Parts().Logger.Error("a request panicked", "path", c.FullPath(), "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		writeProblem(c, http.StatusInternalServerError, "The hub failed; its log has the cause.")
	}))
	router.NoMethod(func(c *gin.Context) {
		writeProblem(c, http.StatusMethodNotAllowed, fmt.Sprintf("This path takes %s, not %s.", c.Writer.Header().Get("Allow"), c.Request.Method))
	})
	router.NoRoute(func(c *gin.Context) {
		writeProblem(c, http.StatusNotFound, fmt.Sprintf("This listener has nothing at %s.", c.Request.URL.Path))
	})
	return router
}

// handle adapts a handler that returns its failure.
func (s *Server) handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			status, detail := s.explain(c, err)
			writeProblem(c, status, detail)
		}
	}
}
