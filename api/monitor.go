package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/hub/refusal"
)

// readyTimeout is how long Temporal may take to answer before the process counts as not ready.
const readyTimeout = 2 * time.Second

// Monitor returns the part of Admin that a process with only a worker serves: health and metrics.
func (s *Server) Monitor() http.Handler { return s.monitor() }

func (s *Server) monitor() *gin.Engine {
	router := s.engine()
	ok := func(c *gin.Context) { c.String(http.StatusOK, "ok\n") }
	router.GET("/healthz", ok)
	router.GET("/readyz", s.handle(func(c *gin.Context) error { return s.ready(c.Request.Context()) }), ok)
	router.GET("/metrics", s.handle(s.operator), s.metrics)
	return router
}

// ready returns why an event that came now couldn't be stored, or nil if it could.
func (s *Server) ready(ctx context.Context) error {
	if s.Stopping != nil && s.Stopping.Err() != nil {
		return refusal.New(refusal.Unavailable, "The hub is stopping.")
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	// Temporal's own health check passes while its database is down. A workflow that never exists is in no cache.
	if _, err := s.core().Store.Exists(ctx, s.core().TaskQueue()+"/ready"); err != nil {
		s.core().Logger.Debug("not ready", "error", err)
		return refusal.New(refusal.Unavailable, "Temporal or its database can't be reached.")
	}
	return s.requests().CheckRoom()
}
