package executor

import (
	"context"
	"errors"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// renewEvery is how often an attempt shows that it is alive.
	renewEvery = job.LeaseTimeout / 5
	// trusted is how long after that it can count on having its jobs.
	trusted = job.LeaseTimeout - renewEvery
	// reportEvery is how long a released job waits for slower ones before its workflow hears of it.
	reportEvery = 250 * time.Millisecond
)

var (
	// ErrLeaseLost says that Temporal has given up on the attempt.
	ErrLeaseLost = errors.New("another attempt has taken over")
	// ErrRefused says that Temporal won't store a checkpoint or a result, for its size.
	ErrRefused = errors.New("the jobs' states are larger than Temporal takes")
)

func (l *journal) silence() time.Duration { return time.Since(*l.renewed.Load()) }

// confirm fails if the jobs may be another attempt's by now, as after the process was frozen.
func (l *journal) confirm(ctx context.Context) error {
	if l.silence() <= trusted {
		return nil
	}
	return l.renew(ctx)
}

func (l *journal) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, job.LeaseTimeout/2)
	defer cancel()
	l.storing <- struct{}{}
	defer func() { <-l.storing }()
	return l.checkpoint(ctx)
}

// keepAlive renews the lease and sends reports until stop is called. It calls abort once the lease is
// lost, so that two attempts never run a job together for long.
func (l *journal) keepAlive(ctx context.Context, abort func(error)) (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticks := time.NewTicker(reportEvery)
		defer ticks.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticks.C:
			}
			if l.shared {
				_ = l.report(ctx) // they go with the next report, or the result
			}
			if l.silence() < renewEvery {
				continue
			}
			if err := l.renew(ctx); errors.Is(err, ErrRefused) {
				abort(err)
				return
			} else if errors.Is(err, ErrLeaseLost) || l.silence() > job.LeaseTimeout {
				abort(ErrLeaseLost)
				return
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

// report tells the workflow of the jobs that are released, so that a slow one doesn't hold them up.
func (l *journal) report(ctx context.Context) error {
	picked, updates, _ := l.pick(func(e *entry) bool { return e.released && !e.reported })
	if len(picked) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, job.LeaseTimeout/2)
	defer cancel()
	// They are stored first, so that a later attempt doesn't run jobs that the workflow has taken back.
	if err := l.store(ctx); err != nil {
		return err
	}
	if err := l.host.Report(ctx, updates); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range picked {
		e.reported = true
	}
	return nil
}
