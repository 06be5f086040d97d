package api

import (
	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/starter"
)

// QueueList is the answer to GET /queues.
type QueueList struct {
	Queues []starter.Queue `json:"queues"`
}

// QueueChanged is the answer to a pause or a resume.
type QueueChanged struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
}

func (s *Server) listQueues(c *gin.Context) error {
	queues, err := s.core().Queues(c.Request.Context())
	return answerWith(c, QueueList{queues}, err)
}

func (s *Server) pauseQueue(c *gin.Context) error {
	return answerWith(c, QueueChanged{c.Param("name"), true}, s.core().Pause(c.Request.Context(), c.Param("name")))
}

func (s *Server) resumeQueue(c *gin.Context) error {
	return answerWith(c, QueueChanged{c.Param("name"), false}, s.core().Resume(c.Request.Context(), c.Param("name")))
}
