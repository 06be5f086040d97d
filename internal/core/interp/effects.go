package interp

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// Effects is how a job reaches the outside. An error that is a *Transient is tried again; any
// other fails the step.
type Effects interface {
	IntegrationEffects
	Call(ctx context.Context, call job.Call) (any, error)
	// Commit makes a job of each call, in order. Committing a call again makes no second job.
	Commit(ctx context.Context, from *job.Job, calls []job.QueuedCall) error
	// Emit returns the jobs that the message made.
	Emit(ctx context.Context, emission Emission) (any, error)
	StartWorkflow(ctx context.Context, target job.Target) (runID string, err error)
	// Signal starts a workflow of the type start first, unless that is empty.
	Signal(ctx context.Context, target job.Target, start string) error
	Post(ctx context.Context, to job.Address, post job.Post) error
	// Claim returns the job that is let through.
	Claim(ctx context.Context, at job.Address, claim job.Claim) (string, error)
	Log(j *job.Job, line string)
}

// Emission is a message from a job to other agents.
type Emission struct {
	From    *job.Job
	Key     string
	Message string
	Body    value.Doc
}

// Transient is a failure that may pass.
type Transient struct {
	job.Failure
	Backoff job.Backoff
	// After is the least wait that the receiver asked for.
	After time.Duration
	// Backlog names the connector that the call is to wait for. The call wasn't made, so it is no attempt.
	Backlog string
	// Outage names the connector, if that is down.
	Outage string
}

// Unwrap lets errors.As find the Failure.
func (t *Transient) Unwrap() error { return &t.Failure }
