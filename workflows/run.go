package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/run"
	"github.com/undercover/undercover/internal/upgrade"
)

// runner connects a run.Machine to Temporal: it turns what happens into events, and carries out commands.
//
// Package history must find the same events, in the same batches. So each workflow task begins with one
// batch of all that the history has brought. Whatever else becomes an event is a marker, and a batch by itself.
type runner struct {
	*run.Machine
	// ctx outlives a request to cancel the workflow, which only removes its jobs.
	ctx, cancellable workflow.Context
	cancelled        bool

	tasks    []startedTask
	answerer await.Answerer
	answers  []run.Answered
	// cancels ends tasks and waits, by their numbers.
	cancels map[int]workflow.CancelFunc
	// background counts the goroutines that the workflow mustn't end before.
	background int

	queue   queueLink
	listing listing
}

// Run carries one job, or several that arrived together, to their end.
func Run(ctx workflow.Context, input job.Payload) (job.Payload, error) {
	stored, err := job.Unpack[*job.Run](input)
	switch {
	case err != nil:
		return job.Payload{}, err
	case stored.Version == upgrade.Version:
		return upgrade.Run(ctx, input)
	case stored.Version > job.RunVersion:
		// A panic fails only this task, and leaves the jobs to a newer worker.
		panic(fmt.Sprintf("the run has version %d, and this worker reads %d", stored.Version, job.RunVersion))
	}
	r := &runner{
		Machine: run.New(stored), cancellable: ctx, answerer: await.Answerer{Hub: stored.Spec.Hub},
		cancels: map[int]workflow.CancelFunc{}, listing: newListing(ctx, stored),
	}
	r.ctx, _ = workflow.NewDisconnectedContext(ctx)
	for {
		r.takeEvents()
		r.listing.publish(r.ctx, r.Machine)
		r.remind()
		if err := workflow.Await(r.ctx, func() bool { return r.hasEvents() || r.queue.reminder.Rung() || r.mayEnd() }); err != nil {
			return job.Payload{}, err
		}
		switch {
		case r.hasEvents() || !r.mayEnd():
		case r.Over():
			return job.Pack(r.outcome()), nil
		default:
			return job.Payload{}, workflow.NewContinueAsNewError(ctx, job.RunWorkflow, job.PackFor(r.Shared(), r.Run))
		}
	}
}

func (r *runner) draining() bool { return workflow.GetInfo(r.ctx).GetContinueAsNewSuggested() }

func (r *runner) mayEnd() bool { return r.background == 0 && r.Idle() && (r.draining() || r.Over()) }

func (r *runner) hasEvents() bool {
	return len(r.answers) > 0 || r.cancellable.Err() != nil && !r.cancelled || await.Signalled(r.ctx, run.Signals...) ||
		slices.ContainsFunc(r.tasks, func(t startedTask) bool { return t.IsReady() })
}

func (r *runner) takeEvents() {
	events := r.finishedTasks()
	for _, name := range run.Signals {
		channel := workflow.GetSignalChannel(r.ctx, name)
		for payload := (job.Payload{}); channel.ReceiveAsync(&payload); {
			if event := run.FromSignal(name, payload); event != nil {
				events = append(events, event)
			}
		}
	}
	if r.cancellable.Err() != nil && !r.cancelled {
		r.cancelled, events = true, append(events, run.Cancelled{})
	}
	r.apply(events...)

	for ; len(r.answers) > 0; r.answers = r.answers[1:] {
		var recorded job.Payload
		_ = workflow.SideEffect(r.ctx, func(workflow.Context) any {
			return job.Pack(run.Answered{Wait: r.answers[0].Wait, Answer: r.Fit(r.answers[0].Answer)})
		}).Get(&recorded)
		answered, _ := job.Unpack[run.Answered](recorded) // neither fails on what was just packed
		r.apply(answered)
	}
}

func (r *runner) apply(events ...run.Event) {
	for _, command := range r.Apply(run.Batch{Events: events, Now: workflow.Now(r.ctx).UTC(), Draining: r.draining()}) {
		switch c := command.(type) {
		case run.Execute:
			r.tasks = append(r.tasks, startedTask{execute(r.cancellableAs(c.Number), c), c.Number})
		case run.Interrupt:
			r.cancel(c.Task)
		case run.Wait:
			r.wait(c)
		case run.CancelWait:
			r.cancel(c.Number)
		case run.Notify:
			r.notify(c.Notice)
		case run.Forward:
			r.inBackground(r.ctx, func(ctx workflow.Context) {
				// It fails only if the job has ended meanwhile.
				_ = workflow.SignalExternalWorkflow(ctx, c.Job, "", job.ControlSignal, job.Pack(c.Control)).Get(ctx, nil)
			})
		}
	}
}

func (r *runner) wait(w run.Wait) {
	r.inBackground(r.cancellableAs(w.Number), func(ctx workflow.Context) {
		if answer := r.answerer.Answer(ctx, w.Await, w.Step); ctx.Err() == nil {
			r.answers = append(r.answers, run.Answered{Wait: w.Number, Answer: answer})
		}
		delete(r.cancels, w.Number)
	})
}

func (r *runner) cancellableAs(number int) (ctx workflow.Context) {
	ctx, r.cancels[number] = workflow.WithCancel(r.ctx)
	return ctx
}

func (r *runner) cancel(number int) {
	if cancel := r.cancels[number]; cancel != nil {
		cancel()
	}
}

func (r *runner) inBackground(ctx workflow.Context, do func(workflow.Context)) {
	r.background++
	workflow.Go(ctx, func(ctx workflow.Context) {
		do(ctx)
		r.background--
	})
}

func (r *runner) outcome() job.Outcome {
	if r.Shared() {
		return job.Outcome{Status: job.Done, Jobs: len(r.Jobs)}
	}
	return job.Outcome{Status: r.Jobs[0].State.Status, Output: r.Jobs[0].State.Output}
}
