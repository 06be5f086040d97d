package api

import (
	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/web/console"
)

// addConsole serves the console's pages. They only read: their buttons call the admin API.
func (s *Server) addConsole(routes gin.IRoutes) {
	pages := &console.Console{Hub: s.core(), UI: s.UI, Ready: s.ready}
	serve := func(c *gin.Context) {
		viewer := console.Viewer{Name: c.GetString(callerKey), ReadOnly: c.GetBool(readOnlyKey)}
		if err := pages.Serve(c.Writer, c.Request, viewer); err != nil {
			status, detail := s.requests().Explain(c, err)
			pages.Fail(c.Writer, viewer, status, detail)
		}
	}
	routes.GET("/", serve)
	routes.GET(console.Prefix, serve)
	routes.GET(console.Prefix+"/*page", serve)
}
