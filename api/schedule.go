package api

import (
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/starter"
)

// backfill makes the jobs of past ticks. It refuses a parameter that it doesn't know, as a
// mistyped `to` would take every tick until now.
func (s *Server) backfill(c *gin.Context) error {
	for name := range c.Request.URL.Query() {
		if name != "from" && name != "to" {
			return refusal.New(refusal.Unreadable, "A backfill has no parameter %q.%s", name, suggest.Hint(name, []string{"from", "to"}))
		}
	}
	if err := s.requests().CheckRoom(); err != nil {
		return err
	}
	receipts, err := s.core().Ticks.Backfill(c.Request.Context(), c.Param("name"), starter.Backfill{
		From: c.Query("from"), To: c.Query("to"), Key: strings.Trim(c.GetHeader("Idempotency-Key"), `"`), Caller: c.GetString(callerKey),
	})
	if err == nil {
		inbound.WriteJobs(c, receipts, false)
	}
	return err
}
