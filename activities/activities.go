// Package activities holds all of the hub's effects: running steps, reaching connectors, and the
// errands that workflows can't run themselves.
package activities

import (
	"context"
	"log/slog"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector/breaker"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/transfer"
	"github.com/undercover/undercover/internal/hub/load"
	"github.com/undercover/undercover/internal/hub/store"
)

// Starter is what activities need of package starter, which they don't import.
type Starter interface {
	tickStarter
	integrationStarter
	// Commit makes a job of each call that a job on a queue has queued.
	Commit(ctx context.Context, from *job.Job, queue string, calls []job.QueuedCall) error
	// Emit submits a job's message, and returns the jobs that it made as a value.
	Emit(ctx context.Context, emission interp.Emission) (any, error)
}

// Activities are the hub's activities. The worker plugin makes and registers them.
type Activities struct {
	Config  *config.Live
	Store   *store.Store
	Load    *load.Gauge
	Logger  *slog.Logger
	Starter Starter
	// OnHold is called before a job joins a connector's backlog, which a worker must then serve.
	OnHold func(connector string)

	connectors connectors
	breakers   breaker.Board
	commits    commitSlots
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
	a.connectors.close()
}

// TellQueue sends a Run's notice to its queue.
func (a *Activities) TellQueue(ctx context.Context, input job.Payload) error {
	errand, err := job.Unpack[job.QueueWork](input)
	if err != nil {
		return err
	}
	return a.Store.Tell(ctx, errand.Queue, errand.Notice)
}

// Subscribe asks a mailbox for a message on behalf of a workflow.
func (a *Activities) Subscribe(ctx context.Context, input job.Payload) error {
	subscription, err := job.Unpack[job.Subscription](input)
	if err != nil {
		return err
	}
	return a.Store.Subscribe(ctx, subscription)
}
