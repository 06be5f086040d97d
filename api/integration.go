package api

import (
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/starter"
)

// runIntegration starts a run, and answers as for an event.
func (s *Server) runIntegration(c *gin.Context) error {
	wait, err := inbound.WaitParameter(c)
	if err != nil {
		return err
	}
	if err := s.requests().CheckRoom(); err != nil {
		return err
	}
	var request starter.IntegrationRequest
	if err := s.readOptions(c, &request, "ids", "input"); err != nil {
		return err
	}
	request.Key = strings.Trim(c.GetHeader("Idempotency-Key"), `"`)
	request.Caller = c.GetString(callerKey)
	receipts, err := s.core().RunIntegration(c.Request.Context(), c.Param("name"), request)
	if err == nil {
		s.requests().AnswerJobs(c, receipts, wait)
	}
	return err
}
