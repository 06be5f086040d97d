package inbound

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// ProblemType is the media type of a Problem.
const ProblemType = "application/problem+json"

// Problem is the body of every error answer, by RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

var statuses = map[refusal.Reason]int{
	refusal.Unreadable:      http.StatusBadRequest,
	refusal.Unauthenticated: http.StatusUnauthorized,
	refusal.Forbidden:       http.StatusForbidden,
	refusal.NotFound:        http.StatusNotFound,
	refusal.Conflict:        http.StatusConflict,
	refusal.TooLarge:        http.StatusRequestEntityTooLarge,
	refusal.Unfit:           http.StatusUnprocessableEntity,
	refusal.Overloaded:      http.StatusTooManyRequests,
	refusal.Unavailable:     http.StatusServiceUnavailable,
}

// Explain returns the status and the text that an error's answer should have, and sets its headers.
// An error that isn't a refusal is Temporal's: its cause goes to the log, not to the sender.
func (s *Server) Explain(c *gin.Context, err error) (status int, detail string) {
	status = http.StatusServiceUnavailable
	detail = "The hub can't reach its store. Try again shortly."
	if refused := refusal.As(err); refused != nil {
		status, detail = statuses[refused.Reason], refused.Message
	} else if c.Request.Context().Err() == nil {
		s.Logger.Error("a request failed", "path", c.FullPath(), "error", err)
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

// WriteProblem answers with an error.
func WriteProblem(c *gin.Context, status int, detail string) {
	write(c, status, ProblemType, Problem{Title: http.StatusText(status), Status: status, Detail: detail})
	c.Abort()
}

// WriteJSON answers with one of the hub's own types.
func WriteJSON(c *gin.Context, status int, v any) { write(c, status, wire.JSONType, v) }

func write(c *gin.Context, status int, contentType string, v any) {
	c.Data(status, contentType, append(job.Marshal(v), '\n'))
}
