package worker

import (
	"context"
	"sync"

	"go.temporal.io/sdk/activity"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/undercover/undercover/activities"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/upgrade"
)

const (
	backlogPollers = 6
	// A backlog has twice as many slots as its connector takes calls, within these bounds.
	fewestBacklogSlots = 16
	mostBacklogSlots   = 256
)

// backlogs runs a worker for the backlog of each connector, with slots of its own, so that the jobs
// that wait for one connector take nothing from the rest.
type backlogs struct {
	activities *activities.Activities
	options    sdkworker.Options

	mu sync.Mutex
	// workers is nil unless the plugin's worker is running.
	workers map[string]sdkworker.Worker
}

// start serves the config's connectors. One that a later config adds is served once it holds a job.
func (b *backlogs) start(a *activities.Activities, options sdkworker.Options) {
	b.activities, b.workers, a.OnHold = a, map[string]sdkworker.Worker{}, b.serve
	b.options = sdkworker.Options{
		Identity: options.Identity, WorkerStopTimeout: options.WorkerStopTimeout,
		DisableWorkflowWorker: true, MaxConcurrentActivityTaskPollers: backlogPollers,
	}
	for name := range a.Config().Connectors {
		b.serve(name)
	}
}

func (b *backlogs) serve(connector string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.workers == nil || b.workers[connector] != nil {
		return
	}
	a, options := b.activities, b.options
	size := fewestBacklogSlots
	if c := a.Config().Connectors[connector]; c != nil {
		size = min(max(size, 2*c.Concurrency), mostBacklogSlots)
	}
	// These fail only on a size below 1.
	slots, _ := sdkworker.NewFixedSizeSlotSupplier(size)
	options.Tuner, _ = sdkworker.NewCompositeTuner(sdkworker.CompositeTunerOptions{
		ActivitySlotSupplier: pacedSlots{slots, func(ctx context.Context) error { return a.AwaitBacklog(ctx, connector) }},
		WorkflowSlotSupplier: slots, LocalActivitySlotSupplier: slots, NexusSlotSupplier: slots, SessionActivitySlotSupplier: slots,
	})
	w := sdkworker.New(a.Store.Client, a.Store.Hub.BacklogTaskQueue(connector), options)
	w.RegisterActivityWithOptions(a.Execute, activity.RegisterOptions{Name: job.ExecuteActivity})
	w.RegisterActivityWithOptions(a.LeaveBacklog, activity.RegisterOptions{Name: job.BacklogActivity})
	upgrade.RegisterActivities(w)
	if err := w.Start(); err != nil {
		a.Logger.Error("can't serve a connector's backlog; this is tried again when a job joins it", "connector", connector, "error", err)
		return
	}
	b.workers[connector] = w
}

// stop begins to stop the workers, and adds that to stopping.
func (b *backlogs) stop(stopping *sync.WaitGroup) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, w := range b.workers {
		stopping.Go(w.Stop)
	}
	b.workers = nil
}

// pacedSlots keeps a worker from polling until await lets it.
type pacedSlots struct {
	sdkworker.SlotSupplier
	await func(context.Context) error
}

func (s pacedSlots) ReserveSlot(ctx context.Context, info sdkworker.SlotReservationInfo) (*sdkworker.SlotPermit, error) {
	if err := s.await(ctx); err != nil {
		return nil, err
	}
	return s.SlotSupplier.ReserveSlot(ctx, info)
}
