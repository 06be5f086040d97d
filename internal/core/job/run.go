package job

import (
	"slices"

	"github.com/undercover/undercover/internal/data/value"
)

// RunVersion is the version of Run that this release writes.
const RunVersion = 2

// Run is the input of the Run workflow: one job, or several that arrived together.
type Run struct {
	Version int    `json:"version"`
	Jobs    []*Job `json:"jobs"`
	Spec    Spec   `json:"spec"`
	// Batch stands for how a request with one key for many events was cut into workflows.
	Batch string `json:"batch,omitzero"`
	// Joinable is set for a shared workflow that begins with one job.
	Joinable bool `json:"joinable,omitzero"`
	// Interrupted is set if the workflow's earlier run may have done more for the jobs than it has stored.
	Interrupted bool `json:"unsure,omitzero"`
}

// Shared reports whether the jobs share their workflow. A job's own workflow has the job's id.
func (r *Run) Shared() bool { return IsMember(r.Jobs[0].ID) && len(r.Jobs) > 1 || r.Joinable }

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
	SharedBytes = 640 << 10
	// BatchBytes takes the place of SharedBytes for a request with one key for many events. It decides their ids, so it can't change.
	BatchBytes = 384 << 10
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

// Outcome is the result of the Run workflow.
type Outcome struct {
	Status Status    `json:"status"`
	Output value.Doc `json:"output,omitzero"`
	Jobs   int       `json:"jobs,omitzero"`
}
