package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/job"
)

const (
	// grace keeps an expired message a little longer, for a wait that began in time and whose
	// subscription is still on its way.
	grace = 10 * time.Minute
	// mailboxBytes is the most that a mailbox's kept messages may take, once compressed.
	mailboxBytes = 1500 << 10
)

// mailbox is the state of a Mailbox workflow.
type mailbox struct {
	job.MailboxState
	changed    bool
	delivering int
}

// Mailbox keeps one agent's messages for one correlation value, and hands them to the workflows
// that wait. It ends when it holds nothing.
func Mailbox(ctx workflow.Context, input job.Payload) error {
	state, err := job.Unpack[job.MailboxState](input)
	if err != nil {
		return err
	}
	m := &mailbox{MailboxState: state}
	if err := workflow.SetUpdateHandler(ctx, job.PostUpdate, m.post); err != nil {
		return err
	}
	if err := workflow.SetUpdateHandler(ctx, job.ClaimUpdate, m.claim); err != nil {
		return err
	}
	// The update that starts a mailbox may come a task later than the start.
	earliestEnd := workflow.Now(ctx).Add(10 * time.Second)
	for ending := (alarm{}); ; {
		m.changed = false
		m.subscribe(drain[job.Subscription](ctx, job.SubscribeSignal))
		m.deliver(ctx)
		needed := m.forget(workflow.Now(ctx))
		if m.delivering == 0 && workflow.AllHandlersFinished(ctx) {
			if needed.IsZero() && !workflow.Now(ctx).Before(earliestEnd) {
				return nil
			}
			if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
				return workflow.NewContinueAsNewError(ctx, job.MailboxWorkflow, job.Pack(m.MailboxState))
			}
		}
		if needed.IsZero() && workflow.Now(ctx).Before(earliestEnd) {
			needed = earliestEnd
		}
		ending.set(ctx, needed)
		if err := workflow.Await(ctx, func() bool { return m.changed || signalled(ctx, job.SubscribeSignal) || ending.rung() }); err != nil {
			return err
		}
	}
}

func (m *mailbox) post(ctx workflow.Context, input job.Payload) error {
	post, err := job.Unpack[job.Post](input)
	if err != nil || slices.ContainsFunc(m.Posts, func(p job.Post) bool { return p.ID == post.ID }) {
		return err
	}
	m.forget(workflow.Now(ctx))
	posts, size := append(slices.Clip(m.Posts), post), 0
	for _, p := range posts {
		size += len(p.ID) + len(p.Body)
	}
	if size > mailboxBytes && job.PackedSize(job.Pack(posts)) > mailboxBytes {
		return temporal.NewApplicationError("the messages kept for this correlation value fill their mailbox", job.MailboxFull)
	}
	m.Posts, m.changed = posts, true
	return nil
}

// claim lets a job through unless its event came within the period of one that was.
func (m *mailbox) claim(ctx workflow.Context, input job.Payload) (string, error) {
	claim, err := job.Unpack[job.Claim](input)
	if err != nil {
		return "", err
	}
	// Jobs may run in another order than their events came in.
	for _, earlier := range m.Claims {
		if claim.Span.From.Before(earlier.Span.To) && earlier.Span.From.Before(claim.Span.To) {
			return earlier.Job, nil
		}
	}
	claim.Made = workflow.Now(ctx).UTC()
	m.Claims, m.changed = append(m.Claims, claim), true
	return claim.Job, nil
}

// subscribe keeps one subscription for each wait; a renewal takes the place of the first.
func (m *mailbox) subscribe(subscriptions []job.Subscription) {
	for _, s := range subscriptions {
		m.Subscriptions = append(slices.DeleteFunc(m.Subscriptions, func(old job.Subscription) bool {
			return old.Workflow == s.Workflow && old.Token == s.Token
		}), s)
	}
}

// deliver gives each subscription the oldest message that it wants, which ends it.
func (m *mailbox) deliver(ctx workflow.Context) {
	m.Subscriptions = slices.DeleteFunc(m.Subscriptions, func(s job.Subscription) bool {
		i := slices.IndexFunc(m.Posts, s.Wanted.Takes)
		if i < 0 {
			return false
		}
		sent := workflow.SignalExternalWorkflow(ctx, s.Workflow, "", job.DeliverySignal, job.Pack(job.Delivery{Token: s.Token, Post: m.Posts[i]}))
		m.delivering++
		workflow.Go(ctx, func(ctx workflow.Context) {
			_ = sent.Get(ctx, nil) // fails only if the workflow has ended
			m.delivering--
			m.changed = true
		})
		return true
	})
}

// forget drops what has run out, and returns when the rest will have, or the zero time if nothing is left.
func (m *mailbox) forget(now time.Time) (needed time.Time) {
	over := func(end time.Time) bool {
		if end.After(now) && end.After(needed) {
			needed = end
		}
		return !end.After(now)
	}
	m.Posts = slices.DeleteFunc(m.Posts, func(p job.Post) bool { return over(p.Expires.Add(grace)) })
	m.Subscriptions = slices.DeleteFunc(m.Subscriptions, func(s job.Subscription) bool { return over(s.Lapses) })
	m.Claims = slices.DeleteFunc(m.Claims, func(c job.Claim) bool { return over(c.Made.Add(c.Span.To.Sub(c.Span.From) + grace)) })
	return needed
}
