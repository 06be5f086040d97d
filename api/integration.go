package api

import (
	"bytes"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/suggest"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/starter"
)

// runIntegration starts a run, and answers as for an event.
func (s *Server) runIntegration(c *gin.Context) error {
	wait, err := waitParameter(c)
	if err == nil {
		err = s.room()
	}
	if err != nil {
		return err
	}
	request, err := s.integrationRequest(c)
	if err != nil {
		return err
	}
	request.Key = strings.Trim(c.GetHeader("Idempotency-Key"), `"`)
	request.Caller = c.GetString(callerKey)
	receipts, err := s.Hub.RunIntegration(c.Request.Context(), c.Param("name"), request)
	if err == nil {
		s.answerJobs(c, receipts, wait)
	}
	return err
}

// integrationRequest refuses what it doesn't know, as a mistyped `ids` would take every record.
func (s *Server) integrationRequest(c *gin.Context) (request starter.IntegrationRequest, _ error) {
	data, release, err := s.readBody(c)
	defer release()
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return request, err
	}
	body, err := value.ParseJSON(data)
	if err != nil {
		return request, starter.Refuse(starter.Unreadable, "The body isn't valid JSON: %v.", err)
	}
	fields, isObject := body.(*value.Object)
	if !isObject {
		return request, starter.Refuse(starter.Unfit, `The body must be an object, such as {"ids": [1, 2]}.`)
	}
	for name, v := range fields.All() {
		switch name {
		case "ids":
			request.IDs = value.Store(v)
		case "input":
			request.Input = value.Store(v)
		default:
			return request, starter.Refuse(starter.Unfit, "The body has no field %q.%s", name, suggest.Hint(name, []string{"ids", "input"}))
		}
	}
	return request, nil
}
