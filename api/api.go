// Package api is the hub's HTTP, on gin. Inbound takes events, at the endpoints that the triggers
// have. Admin operates the hub, and serves the console and the metrics.
package api

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/web/inbound"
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

	once   sync.Once
	shared *inbound.Server
}

func (s *Server) core() *hub.Hub { return (*hub.Handle)(s.Hub).Hub() }

// requests is what both listeners read and answer with.
func (s *Server) requests() *inbound.Server {
	s.once.Do(func() {
		h := s.core()
		s.shared = &inbound.Server{Config: h.Live, Intake: h.Intake, Logger: h.Logger, Room: s.Room, Stopping: s.Stopping}
	})
	return s.shared
}

var releaseMode = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

// engine returns an engine on which every failure is a problem answer.
func (s *Server) engine(outermost ...gin.HandlerFunc) *gin.Engine {
	releaseMode()
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.Use(outermost...)
	router.Use(gin.CustomRecoveryWithWriter(nil, func(c *gin.Context, cause any) {
		s.core().Logger.Error("a request panicked", "path", c.FullPath(), "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		inbound.WriteProblem(c, http.StatusInternalServerError, "The hub failed; its log has the cause.")
	}))
	router.NoMethod(func(c *gin.Context) {
		inbound.WriteProblem(c, http.StatusMethodNotAllowed, fmt.Sprintf("This path takes %s, not %s.", c.Writer.Header().Get("Allow"), c.Request.Method))
	})
	router.NoRoute(func(c *gin.Context) {
		inbound.WriteProblem(c, http.StatusNotFound, fmt.Sprintf("This listener has nothing at %s.", c.Request.URL.Path))
	})
	return router
}

// handle adapts a handler that returns its failure.
func (s *Server) handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			status, detail := s.requests().Explain(c, err)
			inbound.WriteProblem(c, status, detail)
		}
	}
}
