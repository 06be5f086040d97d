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
	// Options are optional settings for New: Namespace, TaskQueue, DataConverter, NoSchedules and Logger.
	Options = hub.Options
	// Event is a message from a Go program: its Message, a Body that is encoded as JSON, and a Key against duplicates.
	Event = intake.Event
	// Receipt says what became of an event for one agent: its job's ID, Agent and Status, and whether it is a Duplicate.
	// Wait fills in Output, Error and Reply.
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
	// Filter picks jobs, by Status, Agent, Queue, Connector, Parent, Key and Since. Limit and Next are for pages.
	Filter = admin.Filter
	// IntegrationRun is how a job's integration stands.
	IntegrationRun = admin.IntegrationRun
	// RequeueOptions say how a job goes on: with Restart from its first step, and with Input on a new one.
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

// The ways that a step ends. One that failed let its job go on, by on_error.
const (
	StepDone    = job.StepDone
	StepSkipped = job.StepSkipped
	StepFailed  = job.StepFailed
)

// The causes of a Failure.
const (
	Refused     = job.Refused
	TimedOut    = job.TimedOut
	Unreachable = job.Unreachable
	Erred       = job.Erred
)

// The reasons for a Refusal.
const (
	Unreadable      = refusal.Unreadable      // the request is malformed
	Unauthenticated = refusal.Unauthenticated // it needs credentials
	Forbidden       = refusal.Forbidden       // its caller lacks the role
	NotFound        = refusal.NotFound        // nothing has that name
	Conflict        = refusal.Conflict        // the agent is disabled, or the job's status doesn't allow it
	TooLarge        = refusal.TooLarge        // the event can't be stored
	Unfit           = refusal.Unfit           // the input doesn't fit the agent
	Overloaded      = refusal.Overloaded      // it may be sent again shortly
	Unavailable     = refusal.Unavailable     // it may be sent again once Temporal is back
)
