package activities

import (
	"context"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Begin runs new jobs up to the end of their first effect. It is a local activity, which spares a
// workflow three of its five commits, and the history a second copy of the events. Its result is
// stored with the workflow task, before any later step is scheduled.
func (a *Activities) Begin(ctx context.Context, handed job.Turn) (job.Payload, error) {
	t, release, err := a.newTurn(ctx, handed)
	if err != nil {
		return job.Payload{}, err
	}
	if t.Shared {
		return t.beginShared(ctx, release), nil
	}
	defer release()
	err = t.beginAlone(ctx, t.Lines[0][0])
	return t.ledger.result(), err
}

// localSlots bounds the jobs that Begin runs alone in this process. Each holds a workflow task, so a
// receiver that hangs could otherwise take all of those, and stop every workflow.
var localSlots = make(chan struct{}, 200)

// beginAlone hands the job back untouched if there is no slot; it then gets an ordinary activity.
func (t *turn) beginAlone(ctx context.Context, j *job.Job) error {
	select {
	case localSlots <- struct{}{}:
		defer func() { <-localSlots }()
		defer t.Load.Hold(t.Spec.Agent, 1, j.Size())()
		return t.job(ctx, j)
	default:
		j.State.Seq++
		t.ledger.note(j, true)
		return nil
	}
}

// longestStraggle keeps a workflow's history, which every report adds to, within Temporal's limit.
const longestStraggle = 4 * time.Hour

// beginShared doesn't let a slow job hold up the others. It returns with those that are quick, and
// the stragglers go on in this process and report by signal. The workflow takes back any that fall silent.
func (t *turn) beginShared(ctx context.Context, release func()) job.Payload {
	ctx = context.WithoutCancel(ctx)
	work, abort := context.WithTimeout(ctx, longestStraggle)
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer release()
		defer abort()
		if err := t.runLines(work); err != nil {
			t.Logger.Warn("jobs will begin again", "workflow", job.Home(t.Lines[0][0].ID), "error", err)
		}
	}()
	select {
	case <-finished:
	case <-time.After(reportAfter):
	}
	quick := t.ledger.takeSettled()
	if len(quick) < len(t.Lines) {
		t.stragglers.follow(abort, func() { t.ledger.followUp(ctx, finished, abort) })
	}
	return job.PackList(true, quick)
}

// stragglers are the turns that have outlasted their Begin activity.
type stragglers struct {
	running sync.WaitGroup
	// aborts holds a *context.CancelFunc for each.
	aborts sync.Map
}

func (s *stragglers) follow(abort context.CancelFunc, followUp func()) {
	s.aborts.Store(&abort, nil)
	s.running.Go(func() {
		defer s.aborts.Delete(&abort)
		defer abort()
		followUp()
	})
}

// stop gives their calls in flight time to end, so that a clean stop repeats none, and then breaks them off.
func (s *stragglers) stop(patience time.Duration) {
	ended := make(chan struct{})
	go func() {
		s.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(patience):
	}
	for abort := range s.aborts.Range {
		(*abort.(*context.CancelFunc))()
	}
}
