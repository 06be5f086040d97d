package api

import (
	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/starter"
)

// AgentList is the answer to GET /agents.
type AgentList struct {
	Agents []starter.Agent `json:"agents"`
}

func (s *Server) listAgents(c *gin.Context) error {
	agents, err := s.core().Agents(c.Request.Context())
	return answerWith(c, AgentList{agents}, err)
}

// runAgent is Run Now. Its body, if it has one, is the event's.
func (s *Server) runAgent(c *gin.Context) error {
	wait, err := inbound.WaitParameter(c)
	if err == nil {
		err = s.requests().CheckRoom()
	}
	if err != nil {
		return err
	}
	data, release, err := s.requests().ReadBody(c, true)
	defer release()
	if err != nil {
		return err
	}
	a, err := inbound.Arrival(c.Request, c.GetHeader("Content-Type"), data)
	if err != nil {
		return err
	}
	a.Event.Caller = c.GetString(callerKey)
	receipts, err := s.core().RunNow(c.Request.Context(), c.Param("name"), a)
	release()
	if err == nil {
		s.requests().AnswerJobs(c, receipts, wait)
	}
	return err
}
