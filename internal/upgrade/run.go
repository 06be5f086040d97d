package upgrade

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/job"
)

// run is the state of a Run workflow.
type run struct {
	*oldRun
	// handOver is set once an activity has asked for that.
	handOver bool
	// ctx outlives a request to cancel the workflow, which only removes its jobs.
	ctx workflow.Context

	// busy marks the jobs that an activity or a wait has, and errands counts those.
	busy    map[string]bool
	errands int
	changed bool
	// reports counts the signals of progress.
	reports int
	// deferred holds the controls for jobs that are busy.
	deferred map[string]job.Control
	// interrupt ends the retrying or waiting of a job in its own workflow.
	interrupt workflow.CancelFunc

	line     line
	answerer await.Answerer
	// shown is what the search attributes and the memo say.
	shown struct {
		status  job.Status
		summary job.Summary
	}
}

// Run is the workflow for an input that has this package's Version.
func Run(ctx workflow.Context, input job.Payload) (job.Payload, error) {
	stored, err := job.Unpack[*oldRun](input)
	if err != nil {
		return job.Payload{}, err
	}
	r := &run{oldRun: stored, answerer: await.Answerer{Hub: stored.Spec.Hub}, busy: map[string]bool{}, deferred: map[string]job.Control{}}
	if r.Shared() && !r.Spec.Ticketed && workflow.GetInfo(ctx).GetCurrentHistoryLength() > firstTaskEvents {
		r.Unsure = true
	}
	r.ctx, _ = workflow.NewDisconnectedContext(ctx)
	status, _ := workflow.GetTypedSearchAttributes(ctx).GetKeyword(job.StatusAttribute)
	r.shown.status = job.Status(status)
	if r.Shared() && workflow.GetInfo(ctx).ContinuedExecutionRunID == "" {
		r.shown.summary.Jobs = len(r.Jobs)
	}

	for cancelled := false; ; {
		r.changed = false
		r.receive()
		if ctx.Err() != nil && !cancelled {
			cancelled = true
			r.removeAll()
		}
		outgrown := (r.handOver || workflow.GetInfo(ctx).GetContinueAsNewSuggested()) && !r.over()
		if outgrown && r.idle() {
			return job.Payload{}, workflow.NewContinueAsNewError(ctx, job.RunWorkflow, job.PackFor(r.Shared(), r.current()))
		}
		r.dispatch(outgrown)
		r.publish()
		if err := r.tellQueue(); err != nil {
			return job.Payload{}, err
		}
		if r.over() && !r.signalled() {
			return job.Pack(r.outcome()), nil
		}
		if err := workflow.Await(r.ctx, func() bool {
			return r.changed || outgrown && r.idle() || r.signalled() || r.line.reminder.Rung() || ctx.Err() != nil && !cancelled
		}); err != nil {
			return job.Payload{}, err
		}
	}
}

func (r *run) signalled() bool {
	return await.Signalled(r.ctx, job.JoinSignal, job.ProgressSignal, job.ControlSignal, job.GrantSignal)
}

// receive takes in the signals, and the controls that were waiting for their job.
func (r *run) receive() {
	for _, jobs := range await.Drain[[]*oldJob](r.ctx, job.JoinSignal) {
		r.Join(jobs)
	}
	for _, news := range await.Drain[progress](r.ctx, job.ProgressSignal) {
		r.update(news)
		r.reports++
	}
	r.obeyDeferred()
	for _, control := range await.Drain[job.Control](r.ctx, job.ControlSignal) {
		r.control(control)
	}
	for _, grant := range await.Drain[job.Grant](r.ctx, job.GrantSignal) {
		r.grant(grant)
	}
}

// dispatch gives each idle job what its status calls for. While draining, they are left for the
// next run: otherwise activities could overlap for ever, and the history grow until it is too long.
func (r *run) dispatch(draining bool) {
	lines := r.line.granted
	r.line.granted = nil
	for _, j := range r.Jobs {
		switch status := j.State.Status; {
		case r.busy[j.ID] || j.State.Moved || status == job.Queued:
		case status == job.Done, status.Stopped() && !r.Shared():
			r.giveUpTurn(j)
		case draining:
		case status == job.Waiting && !r.Shared():
			r.await(j)
		default:
			// In a shared workflow, Advance moves a job that isn't running to a workflow of its own.
			lines = append(lines, []*oldJob{j})
		}
	}
	if len(lines) > 0 {
		r.advance(lines)
	}
}

// errand runs something for some jobs while the workflow goes on.
func (r *run) errand(do func(workflow.Context)) {
	r.errands++
	ctx, cancel := workflow.WithCancel(r.ctx)
	r.interrupt = cancel
	workflow.Go(ctx, func(ctx workflow.Context) {
		do(ctx)
		r.errands--
		r.changed = true
	})
}

// idle reports whether all that matters is in the jobs themselves.
func (r *run) idle() bool { return r.errands == 0 && len(r.busy) == 0 && r.line.notice.Empty() }

func (r *run) over() bool {
	for _, j := range r.Jobs {
		// A removed job still has to leave a shared workflow.
		if !j.State.Moved && j.State.Status != job.Done && (r.Shared() || j.State.Status != job.Removed) {
			return false
		}
	}
	return r.errands == 0 && len(r.deferred) == 0
}

// publish keeps what listing sees in step with the jobs.
func (r *run) publish() {
	state := &r.Jobs[0].State
	status, summary := state.Status, job.Summary{}
	switch {
	case r.Shared() && r.over():
		status, summary.Jobs = job.Done, len(r.Jobs)
	case r.Shared():
		status, summary = job.Sharing, r.shown.summary
	case state.Error != nil:
		summary.Error = state.Error.Message
	}
	// These fail only on a value that can't be encoded.
	if status != r.shown.status {
		_ = workflow.UpsertTypedSearchAttributes(r.ctx, job.StatusAttribute.ValueSet(string(status)))
	}
	if summary != r.shown.summary {
		_ = workflow.UpsertMemo(r.ctx, map[string]any{job.SummaryMemo: job.Pack(summary)})
	}
	r.shown.status, r.shown.summary = status, summary
}

func (r *run) outcome() job.Outcome {
	if r.Shared() {
		return job.Outcome{Status: job.Done, Jobs: len(r.Jobs)}
	}
	return job.Outcome{Status: r.Jobs[0].State.Status, Output: r.Jobs[0].State.Output}
}

// await gets a waiting job its answer, unless a person interrupts.
func (r *run) await(j *oldJob) {
	r.busy[j.ID] = true
	r.errand(func(ctx workflow.Context) {
		answer := r.answerer.Answer(ctx, j.State.Await, j.State.Next)
		delete(r.busy, j.ID)
		if ctx.Err() == nil {
			j.State.Status, j.State.Answer = job.Running, &answer
			j.State.Seq++
			if len(answer.Value) > 0 && job.PackedSize(job.Pack(r.oldRun)) > job.MaxPayloadBytes {
				answer = job.Answer{Error: fmt.Sprintf("the job has no room for a result of %d KiB", len(answer.Value)>>10), Unkept: true}
			}
		}
	})
}
