package api

import (
	"cmp"
	"errors"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/web/origin"
	"github.com/undercover/undercover/starter"
)

// delivery is a request to the inbound listener, with its body read and its sender known.
type delivery struct {
	*gin.Context
	config *config.Config
	caller *config.Caller
	// denied is why the request's credentials name no caller. That counts only where one is needed,
	// since a public agent's senders may have credentials of their own.
	denied error
	// id is a signed webhook's delivery id.
	id   string
	body []byte
	// release gives back the body's share of memory. It may be called twice.
	release func()
	// refuse may be replaced by a reader that has learned more of what its sender expects.
	refuse refuser
}

// refuser writes an error as a format's senders expect it.
type refuser func(c *gin.Context, status int, detail string)

// inbound does what every format needs before its own reader runs, and after that has failed.
func (s *Server) inbound(read func(*delivery) error, refuse refuser) gin.HandlerFunc {
	return func(c *gin.Context) {
		d := &delivery{Context: c, config: s.Hub.Config(), refuse: refuse, release: func() {}}
		defer func() { d.release() }()
		err := s.receive(d)
		if err == nil {
			err = read(d)
		}
		if err != nil {
			status, detail := s.explain(c, err)
			d.refuse(c, status, detail)
		}
	}
}

func (s *Server) receive(d *delivery) (err error) {
	open := len(d.config.Callers) == 0
	if err := origin.Check(d.Request, origin.Hosts(open)); err != nil {
		return starter.Refuse(starter.Forbidden, "Refused: %v.", err)
	}
	if err := s.room(); err != nil {
		return err
	}
	if !open {
		d.caller, d.denied = tokenCaller(d.config, d.Request)
	}
	d.body, d.release, err = s.readBody(d.Context, d.known())
	if err == nil && !open {
		d.identify()
	}
	return err
}

// identify finds the caller who has signed the body, unless a token has named one.
func (d *delivery) identify() {
	if d.caller == nil {
		var err error
		d.caller, d.id, err = signer(d.config, d.Request.Header, d.body)
		d.denied = cmp.Or(err, d.denied)
	}
	for _, caller := range d.config.Callers {
		if caller.Header != "" {
			d.Request.Header.Del(caller.Header) // its name may not show that it holds a credential
		}
	}
}

func (s *Server) room() error {
	if s.Room == nil {
		return nil
	}
	if err := s.Room(); err != nil {
		return starter.Refuse(starter.Unavailable, "The hub can't store events: %v.", err)
	}
	return nil
}

// known reports whether the sender may be told the names of agents.
func (d *delivery) known() bool { return d.caller != nil || len(d.config.Callers) == 0 }

func (d *delivery) hint(wrong string, names []string) string {
	if !d.known() {
		return ""
	}
	return suggest.Hint(wrong, names)
}

// submission starts the Submission for some agents, and refuses a sender who may start none of
// them before its body is parsed.
func (d *delivery) submission(agents []*config.Agent) (starter.Submission, error) {
	sub := starter.Submission{Config: d.config, Agents: agents, Caller: d.caller}
	err := sub.Check()
	if refusal, ok := errors.AsType[*starter.Refusal](err); ok && refusal.Reason == starter.Unauthenticated {
		err = cmp.Or(d.denied, err)
	}
	return sub, err
}

// jobsHeader names the jobs that a request made, for the formats whose answers have no place for that.
const jobsHeader = "Undercover-Jobs"

// store makes a delivery's jobs.
func (s *Server) store(d *delivery, sub starter.Submission) ([]starter.Receipt, error) {
	if sub.Batch {
		sub.BatchKey = cmp.Or(d.id, sub.BatchKey)
	} else {
		sub.Arrivals[0].Key = cmp.Or(d.id, sub.Arrivals[0].Key)
	}
	defer d.release()
	return s.Hub.Submit(d.Request.Context(), sub)
}

func (d *delivery) nameJobs(receipts []starter.Receipt) {
	ids := make([]string, len(receipts))
	for i, receipt := range receipts {
		ids[i] = receipt.ID
	}
	d.Header(jobsHeader, strings.Join(ids, ", "))
}
