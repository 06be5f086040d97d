package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// A turn has its jobs for as long as Temporal hears from it. This file keeps that up.
const (
	// beat is how often a turn shows that it is alive.
	beat = job.HeartbeatTimeout / 5
	// lease is how long after that it can count on having its jobs.
	lease = job.HeartbeatTimeout - beat
	// reportAfter is how long a settled job waits for slower ones before its workflow hears of it.
	reportAfter = 250 * time.Millisecond
)

var errSuperseded = errors.New("another attempt has taken over")

func (l *ledger) renewed(at time.Time) { l.alive.Store(&at) }

func (l *ledger) silence() time.Duration { return time.Since(*l.alive.Load()) }

// lapsing reports whether the jobs may be given to another turn at any moment, or have been.
func (l *ledger) lapsing() bool { return l.silence() > lease }

// confirm fails if the jobs may be another turn's by now, as after the process was frozen.
func (l *ledger) confirm(ctx context.Context) error {
	switch {
	case !l.lapsing():
		return nil
	case l.info.IsLocalActivity:
		return errSuperseded
	}
	return l.beat(ctx)
}

// keepAlive sends heartbeats and reports until stop is called. The context that it returns ends if
// Temporal has given up on this attempt, so that two never run a job together for long.
func (l *ledger) keepAlive(ctx context.Context) (_ context.Context, stop func()) {
	work, abort := context.WithCancelCause(ctx)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticks := time.NewTicker(reportAfter)
		defer ticks.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticks.C:
			}
			if l.shared && l.hasNews() {
				_ = l.report(ctx) // they go with the next report, or the result
			}
			if l.silence() < beat {
				continue
			}
			if err := l.beat(ctx); store.NotFound(err) || l.silence() > job.HeartbeatTimeout {
				abort(errSuperseded)
				return
			}
		}
	}()
	return work, func() {
		close(done)
		<-stopped
		abort(nil)
	}
}

func (l *ledger) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, job.HeartbeatTimeout/2)
	defer cancel()
	l.storing.Lock()
	defer l.storing.Unlock()
	return l.heartbeat(ctx)
}

// followUp is keepAlive for the stragglers of a local activity, which has no heartbeats: a report
// takes their place, even an empty one. It returns once all is told, or the jobs are lost.
func (l *ledger) followUp(ctx context.Context, finished <-chan struct{}, abort func()) {
	// A report may hang for longer than the jobs stay this turn's.
	lapse := time.AfterFunc(lease-l.silence(), abort)
	defer lapse.Stop()
	ticks := time.NewTicker(reportAfter)
	defer ticks.Stop()
	for finished != nil || l.hasNews() {
		select {
		case <-finished:
			finished = nil
		case <-ticks.C:
		}
		if l.lapsing() {
			_ = l.report(ctx) // it may still spare a repeat
			return
		}
		if asked := time.Now(); l.hasNews() || l.silence() >= beat {
			if err := l.report(ctx); store.NotFound(err) {
				return
			} else if err == nil && !l.lapsing() {
				l.renewed(asked)
				lapse.Reset(lease - l.silence())
			}
		}
	}
}

func (l *ledger) hasNews() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.entries, (*ledgerEntry).isNews)
}

// report tells the workflow of the jobs that are settled, so that a slow one doesn't hold them up.
func (l *ledger) report(ctx context.Context) error {
	var picked []*ledgerEntry
	updates, _ := l.pick(func(e *ledgerEntry) bool {
		if e.isNews() {
			picked = append(picked, e)
		}
		return e.isNews()
	})
	ctx, cancel := context.WithTimeout(ctx, job.HeartbeatTimeout/2)
	defer cancel()
	// They are stored first, so that a later attempt doesn't run jobs that the workflow has taken back.
	if !l.info.IsLocalActivity {
		if err := l.store(ctx); err != nil {
			return err
		}
	}
	if err := l.temporal.Signal(ctx, l.info.WorkflowExecution.ID, job.ProgressSignal, updates); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range picked {
		entry.reported = true
	}
	return nil
}
