// Package activities is the Temporal side of the hub's effects: it runs tasks, and does the I/O that
// workflows can't. It knows no protocol; those are in the connectors.
package activities

import (
	"context"
	"sync"

	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/connector/breaker"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/transfer"
	"github.com/undercover/undercover/internal/hub"
)

// Activities are the hub's activities. The worker plugin makes and registers them.
type Activities struct {
	*hub.Hub
	// OnHold is called before a job joins a connector's backlog, which a worker must then serve.
	OnHold func(name string)

	connectors connector.Pool
	breakers   breaker.Board
	waiting    sync.Map // a connector's name to its *waiters
	transfers  transfer.Runner
}

// ByName maps each activity's type to its function.
func (a *Activities) ByName() map[string]any {
	return map[string]any{
		job.ExecuteActivity:      a.Execute,
		job.ExecuteLocalActivity: a.ExecuteLocal,
		job.TellQueueActivity:    a.TellQueue,
		job.QueueWorkActivity:    a.WorkForQueue,
		job.SubscribeActivity:    a.Subscribe,
		job.CollectActivity:      a.Collect,
		job.TickActivity:         a.SubmitTick,
		job.ResultActivity:       a.Result,
	}
}

// Close drops idle connections.
func (a *Activities) Close() {
	a.transfers.Close()
	a.connectors.Close()
}

// TellQueue sends a Run's notice to its queue.
func (a *Activities) TellQueue(ctx context.Context, input job.Payload) error {
	queueWork, err := job.Unpack[job.QueueWork](input)
	if err != nil {
		return err
	}
	return a.Store.Tell(ctx, queueWork.Queue, queueWork.Notice)
}

// Subscribe asks a mailbox for a message on behalf of a workflow.
func (a *Activities) Subscribe(ctx context.Context, input job.Payload) error {
	subscription, err := job.Unpack[job.Subscription](input)
	if err != nil {
		return err
	}
	return a.Store.Subscribe(ctx, subscription)
}
