package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/job"
)

// ErrTimeout is the error of a wait whose time ran out.
var ErrTimeout = await.ErrTimeout

// Inbox lets your own workflow wait for the messages of an agent that has `correlate`. It takes
// each message once, so pass it on when you continue as new. Its zero value is ready.
type Inbox struct {
	// TaskQueue is the hub's. The default is "undercover".
	TaskQueue string
	// Since leaves out messages that came earlier. The default is the start of the workflow.
	Since time.Time
	// Consumed lists the messages taken so far.
	Consumed []string

	tokens await.Tokens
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
		post, err := await.Message(ctx, &in.tokens, wanted, until, func(ctx workflow.Context, s job.Subscription) error {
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
