package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/wire"
	"github.com/undercover/undercover/starter"
)

const (
	// replyWait is how long a sender waits for a `reply` step.
	replyWait = 30 * time.Second
	maxWait   = 10 * time.Minute
)

// Accepted is the body of the answer to an event.
type Accepted struct {
	Jobs []starter.Receipt `json:"jobs"`
}

// waitParameter reads ?wait. It gives -1 if there is none, and 0 says not to wait even for a reply.
func waitParameter(c *gin.Context) (time.Duration, error) {
	if c.Request.URL.RawQuery == "" {
		return -1, nil
	}
	text, given := c.GetQuery("wait")
	if !given {
		return -1, nil
	}
	return parseWait(text)
}

func parseWait(text string) (time.Duration, error) {
	if text == "" {
		return replyWait, nil
	}
	var wait job.Duration
	if err := wait.UnmarshalText([]byte(text)); err != nil {
		return -1, starter.Refuse(starter.Unreadable, "wait: %v.", err)
	}
	return min(wait.Std(), maxWait), nil
}

// submit stores a delivery's events and answers its sender.
func (s *Server) submit(d *delivery, sub starter.Submission, wait time.Duration) error {
	receipts, err := s.Hub.Submit(d.Request.Context(), sub)
	if d.release(); err != nil {
		return err
	}
	if sub.Batch {
		s.answerJobs(d.Context, receipts, wait)
	} else {
		s.answer(d.Context, d.config, receipts, wait)
	}
	return nil
}

// answer answers one event: with the first reply that a job gives, else the jobs' results if the
// sender waits for them, else the first agent's `ack`, else the 202.
func (s *Server) answer(c *gin.Context, cfg *config.Config, receipts []starter.Receipt, wait time.Duration) {
	began := time.Now()
	for i := range receipts {
		if a := cfg.Agents[receipts[i].Agent]; a != nil && a.Plan.Replies && wait != 0 {
			patience := wait
			if wait < 0 {
				patience = replyWait
			}
			s.await(c, patience-time.Since(began), s.Hub.WaitForReply, receipts[i:i+1])
			if receipts[i].Reply != nil {
				writeReply(c, receipts[i].Reply)
				return
			}
		}
	}
	for _, receipt := range receipts {
		if a := cfg.Agents[receipt.Agent]; a != nil && a.Ack != nil && wait <= 0 {
			ack, err := interp.Ack(a, receipt.Accepted)
			if err == nil {
				writeReply(c, ack)
				return
			}
			// The event is stored, so the sender must still hear that it was.
			s.Hub.Parts().Logger.Error("an agent's ack failed", "job", receipt.ID, "error", err)
		}
	}
	if wait > 0 {
		wait = max(wait-time.Since(began), time.Millisecond)
	}
	s.answerJobs(c, receipts, wait)
}

// answerJobs lists the jobs: with 200 if the sender waited and they have all stopped, else with 202.
func (s *Server) answerJobs(c *gin.Context, receipts []starter.Receipt, wait time.Duration) {
	status := http.StatusAccepted
	if wait > 0 {
		s.await(c, wait, s.Hub.Wait, receipts)
		if !slices.ContainsFunc(receipts, func(r starter.Receipt) bool { return !r.Status.Stopped() }) {
			status = http.StatusOK
		}
	}
	for i := range receipts {
		if receipts[i].Status == job.Done && wait > 0 && receipts[i].Output == nil {
			receipts[i].Output = starter.JSON("null")
		}
		if failure := receipts[i].Error; failure != nil {
			// What a receiver answered is for the hub's operators, not for its senders.
			receipts[i].Error = &starter.Failure{Message: failure.Message, Step: failure.Step, Status: failure.Status}
		}
	}
	writeJSON(c, status, Accepted{Jobs: receipts})
}

// await waits until the time is up, the sender has gone or the process stops. The jobs are stored
// whatever happens, so a failure only means that the receipts say less.
func (s *Server) await(c *gin.Context, patience time.Duration, wait func(context.Context, []starter.Receipt) error, receipts []starter.Receipt) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), patience)
	defer cancel()
	if s.Stopping != nil {
		defer context.AfterFunc(s.Stopping, cancel)()
	}
	_ = wait(ctx, receipts)
}

func writeReply(c *gin.Context, reply *job.Reply) {
	body, contentType := wire.Write(reply.Body)
	if contentType != "" {
		c.Header("Content-Type", contentType)
	}
	// A reply may repeat what the sender wrote, so no browser may run it.
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Content-Security-Policy", "sandbox")
	for name, text := range reply.Headers {
		if !slices.Contains([]string{"content-length", "transfer-encoding", "content-encoding", "connection"}, strings.ToLower(name)) {
			c.Header(name, text)
		}
	}
	c.Status(reply.Status)
	_, _ = c.Writer.Write(body) // fails only if the sender has gone
}
