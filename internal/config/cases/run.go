// Package cases runs a config's tests: the real interpreter, with mocks for all that is outside and
// without Temporal. Nothing waits, so a sleep or a retry takes no time.
package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/undercover/undercover/internal/hub/intake"
	_ "github.com/undercover/undercover/internal/kinds" // a config can't be read without them
	"github.com/undercover/undercover/internal/trigger"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

const (
	// jobID is every case's job.id, so that what is made from it can be expected.
	jobID = "test-job"
	// mostEffects ends a case whose job would go on for ever.
	mostEffects = 100_000

	// An event that makes no job has one of these for a status.
	ignored job.Status = "ignored"
	refused job.Status = "refused"
)

// Result says how a case went. It passed if it has no problems.
type Result struct {
	Name     string          `json:"name"`
	Problems config.Problems `json:"problems"`
}

// outcome is what became of a case's event.
type outcome struct {
	job.State
	Error *job.Failure
	key   string
}

// Run runs one case. It returns an error only if ctx ends.
func Run(ctx context.Context, cfg *config.Config, c *config.Case) (Result, error) {
	data, contentType := wire.Write(value.Store(c.Event.Body.Value()))
	if c.Event.File != "" {
		var err error
		data, err = os.ReadFile(c.Event.Resolve(c.Event.File))
		if err != nil {
			return Result{c.Name, config.Problems{c.Event.At("file").Problem("the event's file can't be read: %v.", err)}}, nil
		}
	}
	if contentType != wire.JSONType {
		contentType = "" // it is told by its first bytes, as for a request without a type
	}
	w := &world{config: cfg, mocks: c.Mocks, used: map[string]int{}}
	got, err := w.receive(ctx, c, contentType, data)
	return Result{c.Name, append(compare(&c.Expect, got, w), w.unused(c)...)}, err
}

func (w *world) receive(ctx context.Context, c *config.Case, contentType string, data []byte) (outcome, error) {
	a := w.config.Agents[c.Agent]
	j, err := w.admit(a, &c.Event, contentType, data)
	switch {
	case err != nil:
		return outcome{State: job.State{Status: refused}, Error: &job.Failure{Message: err.Error()}}, nil
	case j == nil:
		return outcome{State: job.State{Status: ignored}}, nil
	}
	w.job = j
	err = w.run(ctx, a.Plan)
	return outcome{j.State, j.State.Failure(), j.Key}, err
}

// admit makes the event's job, with its ack as its reply, or returns nil if the agent's `if` is false.
func (w *world) admit(a *config.Agent, event *config.CaseEvent, contentType string, data []byte) (*job.Job, error) {
	arrival, err := arrive(a, event, contentType, data)
	if err != nil {
		return nil, err
	}
	caller := w.config.Callers[event.Caller]
	submission := intake.Submission{Config: w.config, Agents: []*config.Agent{a}, Caller: caller, Trusted: caller == nil}
	if err := submission.Check(); err != nil {
		return nil, err
	}
	j, err := interp.Admit(a, arrival)
	if j == nil || err != nil {
		return nil, err
	}
	j.ID = jobID
	if a.Ack != nil {
		j.State.Reply, err = interp.Ack(a, j)
	}
	return j, err
}

// arrive makes the event as the inbound listener would.
func arrive(a *config.Agent, given *config.CaseEvent, contentType string, data []byte) (*interp.Arrival, error) {
	header, query := http.Header{}, url.Values{}
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	for name, text := range given.Headers {
		header.Set(name, text)
	}
	for name, text := range given.Query {
		query.Set(name, text)
	}
	arrival, err := intake.NewArrival(header.Get("Content-Type"), data)
	if err != nil {
		return nil, err
	}
	e := &arrival.Event
	e.Headers = wire.Headers(header)
	e.Query = query.Encode()
	e.Fields = given.Fields
	e.Caller = given.Caller
	e.Method = strings.ToUpper(cmp.Or(given.Method, http.MethodPost))
	e.Path = given.Path
	e.Time = cmp.Or(given.Time.UTC(), e.Time)
	arrival.Key = header.Get("Idempotency-Key")
	trigger.Mock(a, arrival)
	if given.Input != nil {
		arrival.Input = &wire.Body{Value: given.Input.Value(), Textual: true}
	}
	return arrival, nil
}

// run plays the workflow's part until the job stops, or waits for a message that no mock brings.
func (w *world) run(ctx context.Context, plan *config.Plan) error {
	// A job runs its stored plan, not the config's own.
	plan, err := config.ReadPlan(plan.Stored)
	if err != nil {
		return err
	}
	state := &w.job.State
	w.machine = interp.New(plan, w.job, w)
	for range mostEffects {
		if err := errors.Join(w.machine.Advance(ctx), ctx.Err()); err != nil || state.Status.Stopped() {
			return err
		}
		if state.Status == job.Waiting {
			answer := w.answer(state.Lead().Await)
			if answer == nil {
				return nil
			}
			state.Resolve(state.Lead().Branch, *answer)
		}
	}
	state.Lead().Error = &job.Failure{Message: fmt.Sprintf("it hadn't ended after %d effects", mostEffects), Step: state.Lead().Next}
	return nil
}
