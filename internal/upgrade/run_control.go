package upgrade

import (
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
)

// control applies a person's request, or keeps it until the job's current step has ended.
func (r *run) control(c job.Control) {
	switch j := r.Find(c.Job); {
	case j == nil:
	case !r.busy[j.ID]:
		r.obey(j, c)
	case j.State.Status.Allows(c.Action) && r.deferred[j.ID].Action != job.Remove:
		r.deferred[j.ID] = c
		if status := j.State.Status; !r.Shared() && (status == job.Retrying || status == job.Waiting) {
			r.interrupt()
		}
	}
}

// obeyDeferred applies the controls whose jobs have come back.
func (r *run) obeyDeferred() {
	for _, j := range r.Jobs {
		if c, ok := r.deferred[j.ID]; ok && !r.busy[j.ID] {
			delete(r.deferred, j.ID)
			// The person was told that the job is removed, so that holds even if its last step got through.
			if c.Action == job.Remove && j.State.Status == job.Done && !j.State.Moved {
				j.State.Status = job.Running
			}
			r.obey(j, c)
		}
	}
}

func (r *run) obey(j *oldJob, c job.Control) {
	if j.State.Moved {
		r.errand(func(ctx workflow.Context) {
			// It fails only if the job has ended meanwhile.
			_ = workflow.SignalExternalWorkflow(ctx, j.ID, "", job.ControlSignal, job.Pack(c)).Get(ctx, nil)
		})
		return
	}
	wasBroken := j.State.Status == job.Broken
	if wasBroken {
		r.giveUpTurn(j)
	}
	if r.Obey(j, c, workflow.Now(r.ctx).UTC()) && wasBroken && j.State.Status == job.Queued {
		r.askAgain(j)
	}
}

func (r *run) removeAll() {
	for _, j := range r.Jobs {
		if !j.State.Moved {
			r.control(job.Control{Job: j.ID, Action: job.Remove})
		}
	}
}
