package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/origin"
)

// Admin returns the handler of the listener that operates the hub.
func (s *Server) Admin() http.Handler {
	router := s.monitor()
	routes := router.Group("/", s.handle(s.operator))
	routes.GET("/openapi.json", describes(adminAPI))
	s.addConsole(routes)
	routes.GET("/jobs", s.handle(s.listJobs))
	routes.GET("/jobs/:id", s.handle(s.showJob))
	routes.POST("/jobs/:id/requeue", s.handle(s.requeueJob))
	routes.DELETE("/jobs/:id", s.handle(s.removeJob))
	routes.POST("/jobs/requeue", s.handle(s.requeueJobs))
	routes.DELETE("/jobs", s.handle(s.removeJobs))
	routes.GET("/agents", s.handle(s.listAgents))
	routes.POST("/agents/:name/run", s.handle(s.runAgent))
	routes.POST("/agents/:name/backfill", s.handle(s.backfill))
	routes.GET("/queues", s.handle(s.listQueues))
	routes.POST("/queues/:name/pause", s.handle(s.pauseQueue))
	routes.POST("/queues/:name/resume", s.handle(s.resumeQueue))
	routes.POST("/integrations/:name/run", s.handle(s.runIntegration))
	routes.GET("/config", s.handle(s.showConfig))
	return router
}

// Where operator leaves the caller's name, and whether the caller may only read.
const (
	callerKey   = "caller"
	readOnlyKey = "read-only"
)

// operator lets through admins, and observers who only read. It asks for credentials as soon as
// the config has a caller with either role.
func (s *Server) operator(c *gin.Context) error {
	cfg := s.core().Config()
	open := !cfg.AsksForLogin()
	if err := origin.CheckPage(c.Request, origin.Hosts(open)); err != nil {
		return refusal.New(refusal.Forbidden, "Refused: %v.", err)
	}
	c.Header("X-Content-Type-Options", "nosniff")
	if open {
		return nil
	}
	caller, err := inbound.TokenCaller(cfg, c.Request)
	reads := c.Request.Method == http.MethodGet
	switch {
	case err != nil:
		return err
	case caller == nil:
		return refusal.New(refusal.Unauthenticated, "This needs the token of a caller with the role admin. Commands take it from UNDERCOVER_TOKEN.")
	case !caller.HasRole(config.AdminRole) && (!reads || !caller.HasRole(config.ObserverRole)):
		return refusal.New(refusal.Forbidden, "The caller %q lacks the role admin.", caller.Name)
	}
	c.Set(callerKey, caller.Name)
	c.Set(readOnlyKey, !caller.HasRole(config.AdminRole))
	return nil
}
