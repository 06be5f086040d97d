package starter

import (
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/trigger/schedule"
)

type (
	// Options are optional settings for New.
	Options = hub.Options
	// Event is a message from a Go program.
	Event = intake.Event
	// Receipt says what became of an event for one agent.
	Receipt = intake.Receipt
	// IntegrationRequest says how to run an integration.
	IntegrationRequest = intake.IntegrationRequest
	// Backfill names past ticks of an agent's schedule.
	Backfill = schedule.Backfill
	// Job is all that is known of a job.
	Job = admin.Job
	// JobSummary is a job as it is listed.
	JobSummary = admin.JobSummary
	// JobPage is a part of a list of jobs.
	JobPage = admin.JobPage
	// Filter picks jobs.
	Filter = admin.Filter
	// IntegrationRun is how a job's integration stands.
	IntegrationRun = admin.IntegrationRun
	// RequeueOptions say how a job goes on.
	RequeueOptions = admin.RequeueOptions
	// Seen is how a job was when it was picked.
	Seen = admin.Seen
	// BulkResult says what a bulk action did.
	BulkResult = admin.BulkResult
	// Agent describes one of the config's agents.
	Agent = hub.Agent
	// Queue is how a queue stands.
	Queue = admin.Queue
	// Status says where a job stands.
	Status = job.Status
	// Step tells what became of one step.
	Step = job.StepRecord
	// StepStatus says how a step ended.
	StepStatus = job.StepStatus
	// Attempt is one failed try of a step.
	Attempt = job.Attempt
	// Failure is why a step failed.
	Failure = job.Failure
	// Cause is refused, timeout, unreachable or error.
	Cause = job.Cause
	// Reply is a job's answer to its sender.
	Reply = job.Reply
	// Duration is a length of time, written as in a config.
	Duration = job.Duration
	// JSON is users' data, encoded.
	JSON = value.Doc
	// Refusal is the error for a request that started nothing.
	Refusal = refusal.Error
	// Reason says why a request was refused.
	Reason = refusal.Reason
)

// The statuses of a job.
const (
	Queued   = job.Queued
	Running  = job.Running
	Retrying = job.Retrying
	Waiting  = job.Waiting
	Done     = job.Done
	Broken   = job.Broken
	Removed  = job.Removed
)

// The reasons for a Refusal.
const (
	Unreadable      = refusal.Unreadable
	Unauthenticated = refusal.Unauthenticated
	Forbidden       = refusal.Forbidden
	NotFound        = refusal.NotFound
	Conflict        = refusal.Conflict
	TooLarge        = refusal.TooLarge
	Unfit           = refusal.Unfit
	Overloaded      = refusal.Overloaded
	Unavailable     = refusal.Unavailable
)
