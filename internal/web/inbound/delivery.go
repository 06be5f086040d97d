package inbound

import (
	"cmp"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/origin"
)

// Delivery is a request to the inbound listener, with its body read and its sender known.
type Delivery struct {
	*gin.Context
	server *Server
	Config *config.Config
	Caller *config.Caller
	// Denied is why the request's credentials name no caller. That counts only where one is needed,
	// since a public agent's senders may have credentials of their own.
	Denied error
	// id is a signed webhook's delivery id.
	id   string
	Body []byte
	// release gives back the body's share of memory. It may be called twice.
	release func()
	// Refuse may be replaced by a reader that has learned more of what its sender expects.
	Refuse Refuser
}

// Refuser writes an error as a format's senders expect it.
type Refuser func(c *gin.Context, status int, detail string)

// Handle does what every endpoint needs before it takes a request, and after that has failed.
func (s *Server) Handle(c *gin.Context, endpoint Endpoint) {
	d := &Delivery{Context: c, server: s, Config: s.Config.Get(), Refuse: WriteProblem, release: func() {}}
	if endpoint.Refuse != nil {
		d.Refuse = endpoint.Refuse
	}
	defer func() { d.release() }()
	err := s.receive(d)
	if err == nil {
		err = endpoint.Take(d)
	}
	if err != nil {
		status, detail := s.Explain(c, err)
		d.Refuse(c, status, detail)
	}
}

func (s *Server) receive(d *Delivery) (err error) {
	open := len(d.Config.Callers) == 0
	if err := origin.Check(d.Request, origin.Hosts(open)); err != nil {
		return refusal.New(refusal.Forbidden, "Refused: %v.", err)
	}
	if err := s.CheckRoom(); err != nil {
		return err
	}
	if !open {
		d.Caller, d.Denied = TokenCaller(d.Config, d.Request)
	}
	d.Body, d.release, err = s.ReadBody(d.Context, d.Known())
	if err == nil && !open {
		d.identify()
	}
	return err
}

// identify finds the caller who has signed the body, unless a token has named one.
func (d *Delivery) identify() {
	if d.Caller == nil {
		var err error
		d.Caller, d.id, err = signer(d.Config, d.Request.Header, d.Body)
		d.Denied = cmp.Or(err, d.Denied)
	}
	for _, caller := range d.Config.Callers {
		if caller.Header != "" {
			d.Request.Header.Del(caller.Header) // its name may not show that it holds a credential
		}
	}
}

// CheckRoom refuses while events can't be stored.
func (s *Server) CheckRoom() error {
	if s.Room == nil {
		return nil
	}
	if err := s.Room(); err != nil {
		return refusal.New(refusal.Unavailable, "The hub can't store events: %v.", err)
	}
	return nil
}

// Known reports whether the sender may be told the names of agents.
func (d *Delivery) Known() bool { return d.Caller != nil || len(d.Config.Callers) == 0 }

// Hint is suggest.Hint, for a sender who may be told.
func (d *Delivery) Hint(wrong string, names []string) string {
	if !d.Known() {
		return ""
	}
	return suggest.Hint(wrong, names)
}

// Submission starts the Submission for some agents, and refuses a sender who may start none of
// them before its body is parsed.
func (d *Delivery) Submission(agents []*config.Agent) (intake.Submission, error) {
	sub := intake.Submission{Config: d.Config, Agents: agents, Caller: d.Caller}
	err := sub.Check()
	if refused := refusal.As(err); refused != nil && refused.Reason == refusal.Unauthenticated {
		err = cmp.Or(d.Denied, err)
	}
	return sub, err
}

// jobsHeader names the jobs that a request made, for the formats whose answers have no place for that.
const jobsHeader = "Undercover-Jobs"

// Store makes a delivery's jobs.
func (d *Delivery) Store(sub intake.Submission) ([]intake.Receipt, error) {
	if sub.Batch {
		sub.BatchKey = cmp.Or(d.id, sub.BatchKey)
	} else {
		sub.Arrivals[0].Key = cmp.Or(d.id, sub.Arrivals[0].Key)
	}
	defer d.release()
	return d.server.Intake.Submit(d.Request.Context(), sub)
}

// NameJobs puts the jobs' ids in a header of the answer.
func (d *Delivery) NameJobs(receipts []intake.Receipt) {
	ids := make([]string, len(receipts))
	for i, receipt := range receipts {
		ids[i] = receipt.ID
	}
	d.Header(jobsHeader, strings.Join(ids, ", "))
}
