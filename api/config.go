package api

import (
	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/starter"
)

// ConfigReport is the answer to GET /config. It has none of the config's values.
type ConfigReport struct {
	starter.ConfigStatus
	Orphans []starter.Orphans `json:"orphans"`
}

func (s *Server) showConfig(c *gin.Context) error {
	orphans, err := s.Hub.Orphans(c.Request.Context())
	return answerWith(c, ConfigReport{s.Hub.ConfigStatus(), orphans}, err)
}
