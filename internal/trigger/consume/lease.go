package consume

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/workflows"
)

// A broker deals messages out among its consumers, which loses their order. So where that counts,
// one process at a time has a lease: see workflows.Consumer. One that can't renew its lease gives it up before
// Temporal would hand it on.
const renewEvery, renewTimeout = job.ConsumerTimeout / 3, job.ConsumerTimeout / 2

// withLease runs work whenever this process has the agent's lease, until ctx ends.
func (c *consumer) withLease(ctx context.Context, work func(context.Context)) {
	for between := pause(0); ; {
		if err := c.standBy(ctx, work); ctx.Err() == nil {
			c.logger.Warn("the lease to consume can't be had; trying again", "error", err)
		}
		if !between.wait(ctx) {
			return
		}
	}
}

// standBy competes for the lease until ctx or the agent's workflow ends.
func (c *consumer) standBy(ctx context.Context, work func(context.Context)) error {
	id, temporalClient := string(c.env.Store.Hub)+"/consumer/"+c.agent, c.env.Store.Client
	// The one slot keeps a process from starting a lease while it is still ending the last.
	w := worker.New(temporalClient, id, worker.Options{MaxConcurrentActivityExecutionSize: 1, WorkerStopTimeout: time.Minute})
	defer w.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // before Stop, which waits for the lease to end
	w.RegisterWorkflowWithOptions(workflows.Consumer, workflow.RegisterOptions{Name: job.ConsumerWorkflow})
	w.RegisterActivityWithOptions(func(attempt context.Context) error {
		return c.holdLease(ctx, activity.GetInfo(attempt).TaskToken, work)
	}, activity.RegisterOptions{Name: job.ConsumeActivity})
	if err := w.Start(); err != nil {
		return err
	}
	// If the workflow runs already, this gets that one.
	run, err := temporalClient.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: id}, job.ConsumerWorkflow)
	if err != nil {
		return err
	}
	return run.Get(ctx, nil)
}

func (c *consumer) holdLease(ctx context.Context, token []byte, work func(context.Context)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		c.renewLease(ctx, token)
	}()
	work(ctx)
	return temporal.NewApplicationErrorWithOptions("the lease goes to the next process", "", temporal.ApplicationErrorOptions{
		Category: temporal.ApplicationErrorCategoryBenign,
	})
}

// renewLease returns when ctx ends or the lease may be lost. The SDK's own heartbeats tell that too late.
func (c *consumer) renewLease(ctx context.Context, token []byte) {
	for ticks := time.Tick(renewEvery); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		renewal, cancel := context.WithTimeout(ctx, renewTimeout)
		err := c.env.Store.Client.RecordActivityHeartbeat(renewal, token)
		cancel()
		if err != nil {
			c.logger.Debug("the lease to consume has ended", "error", err)
			return
		}
	}
}
