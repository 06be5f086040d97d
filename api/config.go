package api

import (
	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/hub/admin"
)

// ConfigReport is the answer to GET /config. It has none of the config's values.
type ConfigReport struct {
	hub.ConfigStatus
	Orphans []admin.Orphans `json:"orphans"`
}

func (s *Server) showConfig(c *gin.Context) error {
	orphans, err := s.core().Orphans(c.Request.Context())
	return answerWith(c, ConfigReport{s.core().ConfigStatus(), orphans}, err)
}
