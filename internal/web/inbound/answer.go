package inbound

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
)

const (
	// replyWait is how long a sender waits for a `reply` step.
	replyWait = 30 * time.Second
	maxWait   = 10 * time.Minute
)

// Accepted is the body of the answer to an event.
type Accepted struct {
	Jobs []intake.Receipt `json:"jobs"`
}

// WaitParameter reads ?wait. It gives -1 if there is none, and 0 says not to wait even for a reply.
func WaitParameter(c *gin.Context) (time.Duration, error) {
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
		return -1, refusal.New(refusal.Unreadable, "wait: %v.", err)
	}
	return min(wait.Std(), maxWait), nil
}

// Submit stores a delivery's events and answers its sender.
func (d *Delivery) Submit(sub intake.Submission, wait time.Duration) error {
	s := d.server
	receipts, err := d.Store(sub)
	if err != nil {
		return err
	}
	if sub.Batch {
		s.AnswerJobs(d.Context, receipts, wait)
	} else {
		s.answer(d.Context, d.Config, receipts, wait)
	}
	return nil
}

// answer answers one event: with the first reply that a job gives, else the jobs' results if the
// sender waits for them, else the first agent's `ack`, else the 202.
func (s *Server) answer(c *gin.Context, cfg *config.Config, receipts []intake.Receipt, wait time.Duration) {
	began := time.Now()
	for i := range receipts {
		if a := cfg.Agents[receipts[i].Agent]; a != nil && a.Plan.Replies && wait != 0 {
			patience := wait
			if wait < 0 {
				patience = replyWait
			}
			s.await(c, patience-time.Since(began), s.Intake.WaitForReply, receipts[i:i+1])
			if reply := receipts[i].Reply; reply != nil && !reply.Declined() {
				WriteReply(c, reply)
				return
			}
		}
	}
	for _, receipt := range receipts {
		if ack := s.ack(cfg, receipt, wait); ack != nil {
			WriteReply(c, ack)
			return
		}
	}
	if wait > 0 {
		wait = max(wait-time.Since(began), time.Millisecond)
	}
	s.AnswerJobs(c, receipts, wait)
}

// ack returns the answer that a job's agent gives to a sender who doesn't wait, or nil.
func (s *Server) ack(cfg *config.Config, receipt intake.Receipt, wait time.Duration) *job.Reply {
	a := cfg.Agents[receipt.Agent]
	if a == nil || a.Ack == nil || wait > 0 {
		return nil
	}
	ack, err := interp.Ack(a, intake.Accepted(receipt))
	if err != nil {
		// The event is stored, so the sender must still hear that it was.
		s.Logger.Error("an agent's ack failed", "job", receipt.ID, "error", err)
		return nil
	}
	return ack
}

// Result is for the formats that are request and response. It fills in a receipt with its job's
// reply, which may be the agent's `ack`, or else with the job's end, if either comes in time.
func (d *Delivery) Result(receipt *intake.Receipt, wait time.Duration) {
	s := d.server
	receipt.Reply = s.ack(d.Config, *receipt, wait)
	if receipt.Reply != nil || wait == 0 {
		return
	}
	if wait < 0 {
		wait = replyWait
	}
	one := []intake.Receipt{*receipt}
	s.await(d.Context, wait, func(ctx context.Context, one []intake.Receipt) error {
		if err := s.Intake.WaitForReply(ctx, one); err != nil || one[0].Reply == nil || !one[0].Reply.Declined() {
			return err
		}
		return s.Intake.Wait(ctx, one)
	}, one)
	*receipt = one[0]
	if receipt.Reply != nil && receipt.Reply.Declined() {
		receipt.Reply = nil
	}
}

// WritesXML reports whether a reply is a document of the config's own, which no format wraps.
func WritesXML(reply *job.Reply) bool {
	return reply != nil && wire.IsXML(reply.Headers["content-type"])
}

// ReplyText is what a reply with an error's status says.
func ReplyText(reply *job.Reply) string {
	return cmp.Or(value.Text(reply.Body.Value()), http.StatusText(reply.Status))
}

// FailureText is what a sender is told of a job that has stopped without a result.
func FailureText(receipt *intake.Receipt) string {
	if receipt.Error == nil {
		return "The job was removed."
	}
	return receipt.Error.Message
}

// AnswerJobs lists the jobs: with 200 if the sender waited and they have all stopped, else with 202.
func (s *Server) AnswerJobs(c *gin.Context, receipts []intake.Receipt, wait time.Duration) {
	if wait > 0 {
		s.await(c, wait, s.Intake.Wait, receipts)
	}
	WriteJobs(c, receipts, wait > 0)
}

// WriteJobs lists the jobs as they are.
func WriteJobs(c *gin.Context, receipts []intake.Receipt, waited bool) {
	status := http.StatusAccepted
	if waited && !slices.ContainsFunc(receipts, func(r intake.Receipt) bool { return !r.Status.Stopped() }) {
		status = http.StatusOK
	}
	for i := range receipts {
		if receipts[i].Status == job.Done && waited && receipts[i].Output == nil {
			receipts[i].Output = value.Doc("null")
		}
		if failure := receipts[i].Error; failure != nil {
			// What a receiver answered is for the hub's operators, not for its senders.
			receipts[i].Error = &job.Failure{Message: failure.Message, Step: failure.Step, Status: failure.Status}
		}
	}
	WriteJSON(c, status, Accepted{Jobs: receipts})
}

// await waits until the time is up, the sender has gone or the process stops. The jobs are stored
// whatever happens, so a failure only means that the receipts say less.
func (s *Server) await(c *gin.Context, patience time.Duration, wait func(context.Context, []intake.Receipt) error, receipts []intake.Receipt) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), patience)
	defer cancel()
	if s.Stopping != nil {
		defer context.AfterFunc(s.Stopping, cancel)()
	}
	_ = wait(ctx, receipts)
}

// WriteReply answers as a job or an `ack` has said.
func WriteReply(c *gin.Context, reply *job.Reply) {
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
