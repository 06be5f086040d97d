// Package worker adds the hub to a Temporal worker. `undercover serve` uses the same plugin.
//
//	hub, err := starter.New(ctx, c, cfg, starter.Options{})
//	w := sdkworker.New(c, hub.TaskQueue(), sdkworker.Options{
//		Plugins: []sdkworker.Plugin{worker.NewPlugin(hub)},
//	})
//
// Activities and workflows that you register on that worker can then be steps. This package
// doesn't link the Temporal server.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/activities"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/upgrade"
	"github.com/undercover/undercover/starter"
	"github.com/undercover/undercover/workflows"
)

// Plugin is the SDK worker plugin that runs a hub's jobs. Beside the worker that it is added to, it
// runs one with a single slot for each sync queue. While that worker runs, the plugin also does the rest of
// what `undercover serve` does, but for listening: it keeps queues and schedules, and consumes from brokers.
type Plugin struct {
	sdkworker.PluginBase
	hub *hub.Hub
	// serves is set if the plugin has begun the hub's background work, and so must end it.
	serves     bool
	activities *activities.Activities

	// options are those of the sync queues' workers.
	options sdkworker.Options
	// stopSync stops those workers. It is nil until the plugin's own has started.
	stopSync func()
	backlogs backlogs
}

// NewPlugin makes a plugin for one worker, which must poll hub.TaskQueue().
func NewPlugin(client *starter.Starter) *Plugin {
	h := (*hub.Handle)(client).Hub()
	return &Plugin{hub: h, activities: &activities.Activities{Hub: h}}
}

// Name implements the SDK's interface.
func (*Plugin) Name() string { return "undercover" }

// ConfigureWorker implements the SDK's interface. It turns off registration aliasing, as the SDK
// advises, and otherwise sets only options that were left unset.
func (p *Plugin) ConfigureWorker(_ context.Context, options sdkworker.PluginConfigureWorkerOptions) error {
	if options.TaskQueue != p.hub.TaskQueue() {
		return fmt.Errorf("the worker polls %q, but the hub's task queue is %q", options.TaskQueue, p.hub.TaskQueue())
	}
	o := options.WorkerOptions
	// Calls in flight get time to end, so that a clean stop repeats none.
	o.WorkerStopTimeout = cmp.Or(o.WorkerStopTimeout, 10*time.Second)
	// Workflows carry megabytes, on machines that may be busy.
	o.DeadlockDetectionTimeout = cmp.Or(o.DeadlockDetectionTimeout, 8*time.Second)
	o.StickyScheduleToStartTimeout = cmp.Or(o.StickyScheduleToStartTimeout, 2*time.Second)
	if o.Tuner == nil {
		// At the SDK's 1,000, the calls in flight to two receivers that hang would take every slot.
		const slots = 8192
		o.MaxConcurrentActivityExecutionSize = cmp.Or(o.MaxConcurrentActivityExecutionSize, slots)
		o.MaxConcurrentLocalActivityExecutionSize = cmp.Or(o.MaxConcurrentLocalActivityExecutionSize, slots)
		o.MaxConcurrentWorkflowTaskExecutionSize = cmp.Or(o.MaxConcurrentWorkflowTaskExecutionSize, slots)
	}
	// With aliasing, the hub's Run would take the place of a workflow of the user's with that name.
	o.DisableRegistrationAliasing = true
	p.options = sdkworker.Options{
		WorkerStopTimeout: o.WorkerStopTimeout, DeadlockDetectionTimeout: o.DeadlockDetectionTimeout,
		StickyScheduleToStartTimeout: o.StickyScheduleToStartTimeout, Identity: o.Identity,
		// The poller holds one, and the other lets activities start eagerly. Execute itself runs one at a time.
		MaxConcurrentActivityExecutionSize: 2, MaxConcurrentActivityTaskPollers: 1,
	}
	return nil
}

// StartWorker implements the SDK's interface.
func (p *Plugin) StartWorker(ctx context.Context, options sdkworker.PluginStartWorkerOptions,
	next func(context.Context, sdkworker.PluginStartWorkerOptions) error,
) error {
	var err error
	if p.serves, err = p.hub.Serve(ctx, hub.Duties{Receives: true}); err != nil {
		return err
	}
	p.register(options.WorkerRegistry)
	p.backlogs.start(p.activities, p.options)
	if err := next(ctx, options); err != nil {
		p.stopServing()
		p.backlogs.stop(new(sync.WaitGroup))
		return err
	}
	p.stopSync = p.serveSyncQueues(ctx)
	return nil
}

// StopWorker implements the SDK's interface.
func (p *Plugin) StopWorker(ctx context.Context, options sdkworker.PluginStopWorkerOptions,
	next func(context.Context, sdkworker.PluginStopWorkerOptions),
) {
	p.stopServing()
	var stopping sync.WaitGroup
	p.backlogs.stop(&stopping)
	if p.stopSync != nil {
		stopping.Go(p.stopSync)
	}
	next(ctx, options)
	stopping.Wait()
	p.activities.Close()
}

func (p *Plugin) stopServing() {
	if p.serves {
		p.hub.Close()
	}
}

// ReplayWorkflow implements the SDK's interface.
func (*Plugin) ReplayWorkflow(ctx context.Context, options sdkworker.PluginReplayWorkflowOptions,
	next func(context.Context, sdkworker.PluginReplayWorkflowOptions) error,
) error {
	RegisterWorkflows(options.WorkflowReplayRegistry)
	return next(ctx, options)
}

// WorkflowRegistry is a worker or a replayer.
type WorkflowRegistry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}

// RegisterWorkflows registers the hub's workflows, which is all that replaying their histories takes.
func RegisterWorkflows(registry WorkflowRegistry) {
	for name, function := range map[string]any{
		job.RunWorkflow:      workflows.Run,
		job.QueueWorkflow:    workflows.Queue,
		job.PageWorkflow:     workflows.Page,
		job.TickWorkflow:     workflows.Tick,
		job.MailboxWorkflow:  workflows.Mailbox,
		job.ConsumerWorkflow: workflows.Consumer,
	} {
		registry.RegisterWorkflowWithOptions(function, workflow.RegisterOptions{Name: name, DisableAlreadyRegisteredCheck: true})
	}
}

func (p *Plugin) register(registry interface {
	WorkflowRegistry
	RegisterActivityWithOptions(any, activity.RegisterOptions)
},
) {
	RegisterWorkflows(registry)
	upgrade.RegisterActivities(registry)
	for name, function := range p.activities.ByName() {
		registry.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name})
	}
}
