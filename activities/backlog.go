package activities

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/connector/breaker"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
)

// So many jobs may wait in memory for one connector. Those in workflows of their own each hold a worker's slot.
const (
	mostWaiting       = 128
	mostWaitingShared = 2048
)

// waiters counts the jobs that wait in memory for a connector.
type waiters struct{ own, shared atomic.Int32 }

func (a *Activities) waitersFor(connector string) *waiters {
	entry, _ := a.waiting.LoadOrStore(connector, &waiters{})
	return entry.(*waiters)
}

// takeSlot returns nil once a call may be made. Otherwise its job is to wait in the connector's
// backlog, as the connector is down or too many are waiting for it already.
func (e effects) takeSlot(ctx context.Context, c *connector.Connection, call job.Call) error {
	holdable := e.holdable(c, call)
	// A job that would soon give up and go on mustn't wait for a whole outage.
	limit := c.Config.Retry.Attempts
	patient := holdable && limit != 1 && (limit == 0 || !call.Caught) && !e.probes(c)
	if err := e.holdIfDown(c, patient); err != nil {
		return err
	}
	select {
	case c.Slots <- struct{}{}:
		return nil
	default:
	}
	waiting, most := &e.waitersFor(call.Connector).own, int32(mostWaiting)
	if e.task.Shared {
		waiting, most = &e.waitersFor(call.Connector).shared, mostWaitingShared
	}
	defer waiting.Add(-1)
	if waiting.Add(1) > most && holdable {
		return e.hold(c, fmt.Sprintf("%s has all the %d calls in flight that it takes, so this one waits", call.Connector, cap(c.Slots)))
	}
	select {
	case c.Slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := e.holdIfDown(c, patient)
	if err != nil {
		<-c.Slots
	}
	return err
}

// probes reports whether the connector is down, and this job's call is one of the few that find out.
func (e effects) probes(c *connector.Connection) bool {
	health, kind := e.breakers.Of(c.Config.Name), breaker.First
	if e.strand.Tries.Count > 0 {
		kind = breaker.Repeat
	}
	_, down := health.Down()
	return down && health.TryProbe(kind)
}

// holdable reports whether a job may be sent to a connector's backlog in place of making its call.
func (e effects) holdable(c *connector.Connection, call job.Call) bool {
	switch tries := &e.strand.Tries; {
	case e.task.Spec.Sync: // its queue makes one call at a time anyway
		return false
	case tries.Count == 0 && tries.Backlog == "":
		return true
	case tries.Next.IsZero(): // a person has requeued it, or its shared workflow has left the backlog
		return false
	case time.Since(tries.Since) >= c.Config.Retry.Backoff().For.Std(): // this is its last attempt
		return false
	}
	return e.info.TaskQueue != e.Store.Hub.BacklogTaskQueue(call.Connector)
}

func (e effects) holdIfDown(c *connector.Connection, patient bool) error {
	if cause, down := e.breakers.Of(c.Config.Name).Down(); down && patient {
		return e.hold(c, fmt.Sprintf("%s is down, so this call waits while others probe it. The latest failure: %s", c.Config.Name, cause))
	}
	return nil
}

func (e effects) hold(c *connector.Connection, why string) error {
	e.OnHold(c.Config.Name)
	return &interp.Transient{Failure: job.Failure{Message: why}, Backoff: c.Config.Retry.Backoff(), Backlog: c.Config.Name}
}

// noteOutcome tells the connector's breaker how an attempt went, and marks a failure that is part of an outage.
func (e effects) noteOutcome(call job.Call, began time.Time, err error) {
	health := e.breakers.Of(call.Connector)
	failure, mayPass := errors.AsType[*interp.Transient](err)
	if !mayPass {
		// An error that is no Failure arose before the call was made, and says nothing of the connector.
		if _, refused := errors.AsType[*job.Failure](err); (err == nil || refused) && health.Answered() {
			e.Logger.Info("connector is back", "connector", call.Connector)
		}
		return
	}
	if health.Failed(breaker.Failure{Call: call.Key, Cause: failure.Message, Began: began, MaxDelay: failure.Backoff.MaxDelay.Std()}) {
		e.Logger.Warn("connector is down; a few calls probe it, and the rest wait", "connector", call.Connector, "error", failure.Message)
	}
	if _, down := health.Down(); down {
		failure.Outage = call.Connector
	}
}

// AwaitBacklog returns when a worker may take the next task from a connector's backlog. It lets more wait
// in memory than takeSlot does, so that new jobs don't keep passing those in the backlog.
func (a *Activities) AwaitBacklog(ctx context.Context, name string) error {
	for a.waitersFor(name).shared.Load() > mostWaitingShared+2*job.SharedJobs {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := carried.Wait(ctx, a.Store.Hub.BacklogTaskQueue(name)); err != nil {
		return err
	}
	load.AwaitCore()
	return a.breakers.Of(name).Wait(ctx)
}

// LeaveBacklog stands in a connector's backlog for the jobs of a shared workflow. It reports whether the connector is up.
func (a *Activities) LeaveBacklog(_ context.Context, input job.Payload) (job.Payload, error) {
	name, err := job.Unpack[string](input)
	return job.Pack(a.breakers.Of(name).BackSince(time.Time{})), err
}
