package api

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/starter"
)

const problemType = "application/problem+json"

// Problem is the body of every error answer, by RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

var statuses = map[starter.Reason]int{
	starter.Unreadable:      http.StatusBadRequest,
	starter.Unauthenticated: http.StatusUnauthorized,
	starter.Forbidden:       http.StatusForbidden,
	starter.NotFound:        http.StatusNotFound,
	starter.Conflict:        http.StatusConflict,
	starter.TooLarge:        http.StatusRequestEntityTooLarge,
	starter.Unfit:           http.StatusUnprocessableEntity,
	starter.Overloaded:      http.StatusTooManyRequests,
	starter.Unavailable:     http.StatusServiceUnavailable,
}

// explain returns the status and the text that an error's answer should have, and sets its headers.
// An error that isn't a refusal is Temporal's: its cause goes to the log, not to the sender.
func (s *Server) explain(c *gin.Context, err error) (status int, detail string) {
	status = http.StatusServiceUnavailable
	detail = "The hub can't reach its store. Try again shortly."
	if refusal, ok := errors.AsType[*starter.Refusal](err); ok {
		status, detail = statuses[refusal.Reason], refusal.Message
	} else if c.Request.Context().Err() == nil {
		s.Hub.Parts().Logger.Error("a request failed", "path", c.FullPath(), "error", err)
	}
	switch status {
	case http.StatusUnauthorized:
		c.Header("WWW-Authenticate", `Basic realm="undercover", charset="UTF-8"`)
	case http.StatusTooManyRequests:
		c.Header("Retry-After", "1")
	case http.StatusServiceUnavailable:
		c.Header("Retry-After", "5")
	}
	return status, detail
}

func writeProblem(c *gin.Context, status int, detail string) {
	write(c, status, problemType, Problem{Title: http.StatusText(status), Status: status, Detail: detail})
	c.Abort()
}

func writeJSON(c *gin.Context, status int, v any) { write(c, status, wire.JSONType, v) }

func write(c *gin.Context, status int, contentType string, v any) {
	c.Data(status, contentType, append(job.Marshal(v), '\n'))
}
