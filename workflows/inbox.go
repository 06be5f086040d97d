package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/mailbox"
)

// ErrTimeout is the error of a wait whose time ran out.
var ErrTimeout = errors.New("no message came in time")

// Inbox lets your own workflow wait for the messages of an agent that has `correlate`. It takes
// each message once, so pass it on when you continue as new. Its zero value is ready.
type Inbox struct {
	// TaskQueue is the hub's. The default is "undercover".
	TaskQueue string
	// Since leaves out messages that came earlier. The default is the start of the workflow.
	Since time.Time
	// Consumed lists the messages taken so far.
	Consumed []string

	post postman
}

// Wait says which message to wait for.
type Wait struct {
	Agent string
	// Value is the correlation value, as text.
	Value string
	// Timeout is how long to wait; zero is for ever.
	Timeout time.Duration
	// Durable also takes kept messages that came before the Inbox's Since.
	Durable bool
}

// Wait blocks until a message comes, and decodes its JSON into body unless that is nil. It returns
// ErrTimeout if none came in time. Several waits may be open at once.
func (in *Inbox) Wait(ctx workflow.Context, wait Wait, body any) error {
	if wait.Agent == "" || wait.Value == "" {
		return errors.New("a wait needs an Agent and a Value")
	}
	if in.Since.IsZero() {
		in.Since = workflow.GetInfo(ctx).WorkflowStartTime
	}
	wanted := job.Wanted{Address: job.Address{Agent: wait.Agent, Value: wait.Value}, Began: workflow.Now(ctx)}
	if !wait.Durable {
		wanted.Since = in.Since
	}
	var until time.Time
	if wait.Timeout > 0 {
		until = wanted.Began.Add(wait.Timeout)
	}
	post, err := in.take(workflow.WithTaskQueue(ctx, cmp.Or(in.TaskQueue, string(job.DefaultHub))), wanted, until)
	if err != nil || body == nil {
		return err
	}
	return json.Unmarshal(job.Marshal(post.Body), body) //workflowcheck:ignore its caches don't affect the result
}

// take asks again if another open wait got the same message first.
func (in *Inbox) take(ctx workflow.Context, wanted job.Wanted, until time.Time) (job.Post, error) {
	for {
		wanted.Skip = slices.Clone(in.Consumed)
		post, err := nextMessage(ctx, &in.post, wanted, until, func(ctx workflow.Context, s job.Subscription) error {
			return workflow.ExecuteActivity(ctx, job.SubscribeActivity, job.Pack(s)).Get(ctx, nil)
		})
		if err != nil {
			return post, err
		}
		if !slices.Contains(in.Consumed, post.ID) {
			in.Consumed = append(in.Consumed, post.ID)
			return post, nil
		}
	}
}

// postman tells a workflow's waits apart.
type postman struct{ waits int }

// token is the same on every replay, and after a reset. It differs between the waits of several Inboxes too.
func (p *postman) token(w job.Wanted) string {
	p.waits++
	return job.Digest(w.Address.Agent, w.Address.Value, fmt.Sprint(p.waits, w.Began.UnixMicro(), w.Since.UnixMicro(), w.Until.UnixMicro()))
}

// nextMessage returns the message, ErrTimeout, or the reason that ctx ended. Its activities go to ctx's task queue.
func nextMessage(ctx workflow.Context, p *postman, wanted job.Wanted, until time.Time,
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
		if posts := drain[job.Post](ctx, subscription.Signal()); len(posts) > 0 {
			return posts[0], nil
		}
	}
	post, err := collect(ctx, wanted)
	drain[job.Post](ctx, subscription.Signal()) // the same message may have come this way too
	return post, err
}

// awaitSignal returns once a signal can be drained, or at a time.
func awaitSignal(ctx workflow.Context, name string, until time.Time) error {
	timing, stop := workflow.WithCancel(ctx)
	defer stop()
	timer := workflow.NewTimer(timing, until.Sub(workflow.Now(ctx)))
	return cmp.Or(workflow.Await(ctx, func() bool { return signalled(ctx, name) || timer.IsReady() }), ctx.Err())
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
