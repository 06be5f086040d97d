package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/web/origin"
	"github.com/undercover/undercover/starter"
)

// Admin returns the handler of the listener that operates the hub.
func (s *Server) Admin() http.Handler {
	router := s.monitor()
	admin := router.Group("/", s.handle(s.operator))
	admin.GET("/openapi.json", describes(adminAPI))
	s.addConsole(admin)
	admin.GET("/jobs", s.handle(s.listJobs))
	admin.GET("/jobs/:id", s.handle(s.showJob))
	admin.POST("/jobs/:id/requeue", s.handle(s.requeueJob))
	admin.DELETE("/jobs/:id", s.handle(s.removeJob))
	admin.POST("/jobs/requeue", s.handle(s.requeueJobs))
	admin.DELETE("/jobs", s.handle(s.removeJobs))
	admin.GET("/agents", s.handle(s.listAgents))
	admin.POST("/agents/:name/run", s.handle(s.runAgent))
	admin.POST("/agents/:name/backfill", s.handle(s.backfill))
	admin.GET("/queues", s.handle(s.listQueues))
	admin.POST("/queues/:name/pause", s.handle(s.pauseQueue))
	admin.POST("/queues/:name/resume", s.handle(s.resumeQueue))
	admin.POST("/integrations/:name/run", s.handle(s.runIntegration))
	admin.GET("/config", s.handle(s.showConfig))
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
	cfg := s.Hub.Config()
	open := !cfg.AsksForLogin()
	if err := origin.CheckPage(c.Request, origin.Hosts(open)); err != nil {
		return starter.Refuse(starter.Forbidden, "Refused: %v.", err)
	}
	c.Header("X-Content-Type-Options", "nosniff")
	if open {
		return nil
	}
	caller, err := tokenCaller(cfg, c.Request)
	reads := c.Request.Method == http.MethodGet
	switch {
	case err != nil:
		return err
	case caller == nil:
		return starter.Refuse(starter.Unauthenticated, "This needs the token of a caller with the role admin. Commands take it from UNDERCOVER_TOKEN.")
	case !caller.HasRole(config.AdminRole) && (!reads || !caller.HasRole(config.ObserverRole)):
		return starter.Refuse(starter.Forbidden, "The caller %q lacks the role admin.", caller.Name)
	}
	c.Set(callerKey, caller.Name)
	c.Set(readOnlyKey, !caller.HasRole(config.AdminRole))
	return nil
}
