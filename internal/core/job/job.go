package job

import (
	"slices"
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
	// InLine is set while the queue has an entry for the job.
	InLine bool `json:"in_line,omitzero"`
	// Turn numbers the latest grant, and Holds is set until the job gives that turn up.
	Turn  int64 `json:"turn,omitzero"`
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
	// Ticketed jobs wait for the queue to grant their turn; others start at once.
	Ticketed bool `json:"ticketed,omitzero"`
	// Sync jobs run on their queue's own single-slot task queue.
	Sync bool `json:"sync,omitzero"`
	// OnBroken is the queue's setting, or empty for the default.
	OnBroken OnBroken `json:"on_broken,omitzero"`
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

// TaskQueue is where the jobs' workflow and steps run.
func (s Spec) TaskQueue() string {
	if s.Sync {
		return s.Hub.SyncTaskQueue(s.Queue)
	}
	return string(s.Hub)
}

// RunVersion is the version of Run that this release writes.
const RunVersion = 1

// Run is the input of the Run workflow: one job, or several that arrived together.
type Run struct {
	Version int    `json:"version"`
	Jobs    []*Job `json:"jobs"`
	Spec    Spec   `json:"spec"`
	// Batch stands for how a request with one key for many events was cut into workflows.
	Batch string `json:"batch,omitzero"`
	// Unsure is set while the Begin activity may have done more than it has told.
	Unsure bool `json:"unsure,omitzero"`
}

// Shared reports whether the jobs share their workflow. A job's own workflow has the job's id.
func (r *Run) Shared() bool { return IsMember(r.Jobs[0].ID) && len(r.Jobs) > 1 }

// WorkflowID is the id of the workflow that runs the jobs.
func (r *Run) WorkflowID() string {
	if r.Shared() {
		return Home(r.Jobs[0].ID)
	}
	return r.Jobs[0].ID
}

// A shared workflow takes at most this many jobs, and bytes of them.
const (
	SharedJobs  = 256
	SharedBytes = 384 << 10
)

// Join adds jobs that came later, unless they have been added before.
func (r *Run) Join(jobs []*Job) {
	for _, j := range jobs {
		if j != nil && r.Shared() && j.ID == MemberID(r.WorkflowID(), len(r.Jobs)) {
			r.Jobs = append(r.Jobs, j)
		}
	}
}

// Find returns one of the run's jobs, or nil.
func (r *Run) Find(id string) *Job {
	if i := memberIndex(id); i < len(r.Jobs) && r.Jobs[i].ID == id {
		return r.Jobs[i]
	}
	if i := slices.IndexFunc(r.Jobs, func(j *Job) bool { return j.ID == id }); i >= 0 {
		return r.Jobs[i]
	}
	return nil
}

// HeartbeatTimeout is how long after a worker's death its jobs go on elsewhere.
const HeartbeatTimeout = 10 * time.Second

// BeginTimeout is well within the time for which Temporal lets a workflow task be held.
const BeginTimeout = 20 * time.Minute

// ConsumerTimeout is how long after a consumer's death another process takes its turn.
const ConsumerTimeout = 6 * time.Second

// Turn is the input of the Begin and Advance activities.
type Turn struct {
	Spec Spec `json:"spec"`
	// Lines run side by side, and the jobs of one line in order.
	Lines [][]*Job `json:"lines"`
	// Shared is set for the jobs of a shared workflow. Room is then how many bytes their states may take.
	Shared bool `json:"shared,omitzero"`
	Room   int  `json:"room,omitzero"`
	// Again is set if Begin may have had the jobs, and moved some to workflows of their own.
	Again bool `json:"again,omitzero"`
}

// Progress is the result of the Advance activity, and its checkpoint.
type Progress []Update

// Update is a job's new state.
type Update struct {
	Job   string `json:"job"`
	State State  `json:"state"`
	// Settled marks, in a checkpoint, a job that the activity has finished with.
	Settled bool `json:"settled,omitzero"`
	// Trimmed counts, in a checkpoint, the frames that Trim has shortened.
	Trimmed int `json:"trimmed,omitzero"`
}

// Outcome is the result of the Run workflow.
type Outcome struct {
	Status Status    `json:"status"`
	Output value.Doc `json:"output,omitzero"`
	Jobs   int       `json:"jobs,omitzero"`
}

// Now is the time as jobs record it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
