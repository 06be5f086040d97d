package job

import (
	"cmp"
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// Status says where a job stands.
type Status string

// The statuses.
const (
	Queued   Status = "queued"
	Running  Status = "running"
	Retrying Status = "retrying"
	Waiting  Status = "waiting"
	Done     Status = "done"
	Broken   Status = "broken"
	Removed  Status = "removed"
)

// Statuses lists every status.
var Statuses = []Status{Queued, Running, Retrying, Waiting, Done, Broken, Removed}

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Done || s == Removed }

// Stopped reports whether the job will do no more unless a person steps in.
func (s Status) Stopped() bool { return s.Ended() || s == Broken }

// Job is one event handled by one agent.
type Job struct {
	ID     string `json:"id"`
	Key    string `json:"key,omitzero"`
	Parent string `json:"parent,omitzero"`
	// Depth counts the jobs that led to this one, which is what ends a loop of emits.
	Depth int `json:"depth,omitzero"`
	// Lane stands for the job's order_by value.
	Lane  string `json:"lane,omitzero"`
	Event Event  `json:"event"`
	// Trace is the trace that the job is part of.
	Trace Trace `json:"trace,omitzero"`
	// Given is what the sender gave as input, and is absent when that is the event's body.
	Given value.Doc `json:"given,omitzero"`
	// Input is absent when it is what was given. Edited is set once a person has replaced it.
	Input  value.Doc `json:"input,omitzero"`
	Edited bool      `json:"edited,omitzero"`
	Place  Place     `json:"place,omitzero"`
	State  State     `json:"state"`
}

// Place is what a job knows of its standing in its queue.
type Place struct {
	// InQueue is set while the queue has an entry for the job.
	InQueue bool `json:"in_line,omitzero"`
	// Grant numbers the latest that it got, and Holds is set until it gives that one back.
	Grant int64 `json:"turn,omitzero"`
	Holds bool  `json:"holds,omitzero"`
}

// Spec is what the jobs of one Run have in common.
type Spec struct {
	Agent       string `json:"agent,omitzero"`
	Queue       string `json:"queue"`
	Connector   string `json:"connector,omitzero"`
	Integration string `json:"integration,omitzero"`
	// Hub is the task queue of the hub's workers.
	Hub Hub `json:"hub"`
	// Ticketed jobs wait for a grant from their queue; others start at once.
	Ticketed bool `json:"ticketed,omitzero"`
	// Sync jobs run on their queue's own single-slot task queue.
	Sync bool `json:"sync,omitzero"`
	// OnBroken is the queue's setting, or empty for the default.
	OnBroken OnBroken `json:"on_broken,omitzero"`
	// Limit is that of the Temporal that accepted the jobs.
	Limit Limit `json:"limit,omitzero"`
	// Plan is the steps that the jobs were accepted with. Only the interpreter reads it.
	Plan value.Doc `json:"plan"`
}

// OnBroken says whether later jobs may pass a broken one.
type OnBroken string

// The choices for OnBroken.
const (
	Stop     OnBroken = "stop"
	Continue OnBroken = "continue"
)

// Blocks reports whether the job, when broken, keeps later jobs waiting.
func (s Spec) Blocks(j *Job) bool { return s.OnBroken == Stop || s.OnBroken == "" && j.Lane != "" }

// Owner names what made the jobs: their agent, their integration, or the connector of queued calls.
func (s Spec) Owner() string { return cmp.Or(s.Agent, s.Integration, s.Connector) }

// TaskQueue is where the jobs' workflow and steps run.
func (s Spec) TaskQueue() string {
	if s.Sync {
		return s.Hub.SyncTaskQueue(s.Queue)
	}
	return string(s.Hub)
}

// Now is the time as jobs record it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
