package await

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/mailbox"
)

// ErrTimeout is the error of a wait whose time ran out.
var ErrTimeout = errors.New("no message came in time")

// Tokens tells a workflow's waits apart. The zero Tokens is ready.
type Tokens struct{ waits int }

// token is the same on every replay, and after a reset. It differs between the waits of several Inboxes too.
func (p *Tokens) token(w job.Wanted) string {
	p.waits++
	return job.Digest(w.Address.Agent, w.Address.Value, fmt.Sprint(p.waits, w.Began.UnixMicro(), w.Since.UnixMicro(), w.Until.UnixMicro()))
}

// Message returns a correlated message, ErrTimeout, or the reason that ctx ended. Its activities go to
// ctx's task queue. It runs inside users' workflows, so the commands that it issues can never change.
func Message(ctx workflow.Context, p *Tokens, wanted job.Wanted, until time.Time,
	subscribe func(workflow.Context, job.Subscription) error,
) (job.Post, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 20 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: job.CollectEvery},
		Summary:             "wait " + wanted.Address.Agent,
	})
	wanted.Until = until
	subscription := job.Subscription{Wanted: wanted, Workflow: workflow.GetInfo(ctx).WorkflowExecution.ID, Token: p.token(wanted)}
	for now := workflow.Now(ctx); until.IsZero() || now.Before(until); now = workflow.Now(ctx) {
		renewal := now.Add(mailbox.Lease / 2)
		subscription.Lapses = now.Add(mailbox.Lease)
		if !until.IsZero() && until.Before(renewal) {
			subscription.Lapses, renewal = until, until
		}
		if err := subscribe(ctx, subscription); err != nil {
			return job.Post{}, err
		}
		if err := awaitSignal(ctx, subscription.Signal(), renewal); err != nil {
			return job.Post{}, err
		}
		if posts := Drain[job.Post](ctx, subscription.Signal()); len(posts) > 0 {
			return posts[0], nil
		}
	}
	post, err := collect(ctx, wanted)
	Drain[job.Post](ctx, subscription.Signal()) // the same message may have come this way too
	return post, err
}

// awaitSignal returns once a signal can be drained, or at a time.
func awaitSignal(ctx workflow.Context, name string, until time.Time) error {
	timing, stop := workflow.WithCancel(ctx)
	defer stop()
	timer := workflow.NewTimer(timing, until.Sub(workflow.Now(ctx)))
	return cmp.Or(workflow.Await(ctx, func() bool { return Signalled(ctx, name) || timer.IsReady() }), ctx.Err())
}

// collect leaves the verdict to the mailbox. A timer alone can't give it: the hub may have been
// down or slow while a message came in time.
func collect(ctx workflow.Context, wanted job.Wanted) (job.Post, error) {
	var result job.Payload
	if err := workflow.ExecuteActivity(ctx, job.CollectActivity, job.Pack(wanted)).Get(ctx, &result); err != nil {
		return job.Post{}, err
	}
	post, err := job.Unpack[*job.Post](result)
	if post == nil {
		return job.Post{}, cmp.Or(err, ErrTimeout)
	}
	return *post, nil
}
