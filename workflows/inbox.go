package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/job"
)

// lease is how long a mailbox remembers a subscription. A wait renews its own at half of that.
const lease = 24 * time.Hour

// ErrTimeout is the error of a wait whose time ran out.
var ErrTimeout = errors.New("no message came in time")

// Inbox lets your own workflow wait for the messages of an agent that has `correlate`. Each
// message is taken once by one Inbox. Use one Inbox in a workflow; its zero value is ready.
type Inbox struct {
	// TaskQueue is the hub's. The default is "undercover".
	TaskQueue string
	// Consumed lists the messages taken so far. Carry it over when you continue as new.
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
	// Durable also takes kept messages that came before this run of the workflow began.
	Durable bool
}

// Wait blocks until a message comes, and decodes its JSON into body unless that is nil.
func (in *Inbox) Wait(ctx workflow.Context, wait Wait, body any) error {
	wanted := job.Wanted{Address: job.Address{Agent: wait.Agent, Value: wait.Value}, Began: workflow.Now(ctx), Skip: slices.Clone(in.Consumed)}
	if !wait.Durable {
		wanted.Since = workflow.GetInfo(ctx).WorkflowStartTime
	}
	var until time.Time
	if wait.Timeout > 0 {
		until = wanted.Began.Add(wait.Timeout)
	}
	post, err := nextMessage(ctx, &in.post, wanted, until, func(ctx workflow.Context, s job.Subscription) error {
		return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			TaskQueue: cmp.Or(in.TaskQueue, string(job.DefaultHub)), StartToCloseTimeout: time.Minute, Summary: "wait " + wait.Agent,
		}), job.SubscribeActivity, job.Pack(s)).Get(ctx, nil)
	})
	if err != nil {
		return err
	}
	if in.Consumed = append(in.Consumed, post.ID); body == nil {
		return nil
	}
	return json.Unmarshal(job.Marshal(post.Body), body) //workflowcheck:ignore its caches don't affect the result
}

// postman sorts a workflow's deliveries to the waits that they are for.
type postman struct {
	waits int
	// arrived has an entry for each open wait, which is nil until its message comes.
	arrived map[string]*job.Post
}

// nextMessage subscribes, and returns the message, ErrTimeout, or the reason that ctx ended.
func nextMessage(ctx workflow.Context, p *postman, wanted job.Wanted, until time.Time,
	subscribe func(workflow.Context, job.Subscription) error,
) (job.Post, error) {
	execution := workflow.GetInfo(ctx).WorkflowExecution
	p.waits++
	token := execution.RunID + "/" + strconv.Itoa(p.waits)
	if p.arrived == nil {
		p.arrived = map[string]*job.Post{}
	}
	p.arrived[token] = nil
	defer delete(p.arrived, token)
	for {
		lapses := workflow.Now(ctx).Add(lease)
		renewal := lapses.Add(-lease / 2)
		last := !until.IsZero() && until.Before(renewal)
		if last {
			lapses, renewal = until.Add(time.Minute), until
		}
		if err := subscribe(ctx, job.Subscription{Wanted: wanted, Workflow: execution.ID, Token: token, Lapses: lapses}); err != nil {
			return job.Post{}, err
		}
		if post, err := p.receive(ctx, token, renewal); err != nil || post != nil {
			return *cmp.Or(post, &job.Post{}), err
		}
		if last {
			return job.Post{}, ErrTimeout
		}
	}
}

// answerTime is what a mailbox gets to answer in, even if the wait's own time ran out while the
// hub was down: a message that came in time must not be missed.
const answerTime = time.Second

func (p *postman) receive(ctx workflow.Context, token string, until time.Time) (*job.Post, error) {
	timing, stop := workflow.WithCancel(ctx)
	defer stop()
	timer := workflow.NewTimer(timing, max(until.Sub(workflow.Now(ctx)), answerTime))
	for {
		for _, delivery := range drain[job.Delivery](ctx, job.DeliverySignal) {
			if post, open := p.arrived[delivery.Token]; open && post == nil {
				p.arrived[delivery.Token] = &delivery.Post
			}
		}
		if p.arrived[token] != nil || timer.IsReady() {
			return p.arrived[token], ctx.Err()
		}
		if err := workflow.Await(ctx, func() bool {
			return signalled(ctx, job.DeliverySignal) || p.arrived[token] != nil || timer.IsReady()
		}); err != nil {
			return nil, err
		}
	}
}
