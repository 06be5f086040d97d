package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/job"
)

const (
	// sweepEvery is the least time between two sweeps. A sweep forgets only what had run out at the
	// one before, so after an outage of any length, waits and posts that were on their way have
	// this long to arrive.
	sweepEvery = 10 * time.Minute
	// shortestLife covers the update that starts a mailbox, which may come a task later than the start.
	shortestLife = 10 * time.Second
	// mostClaims is how many of the events that were let through a mailbox remembers.
	mostClaims = 1000
	// Deliveries go out in rounds, well inside Temporal's limits on pending signals and on one task's size.
	roundDeliveries = 500
	roundBytes      = 1 << 20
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
	if err := m.handleUpdates(ctx); err != nil {
		return err
	}
	earliestEnd := workflow.Now(ctx).Add(shortestLife)
	for sweep := (alarm{}); ; {
		m.changed = false
		m.subscribe(drain[job.Subscription](ctx, job.SubscribeSignal))
		m.expect(drain[job.Post](ctx, job.ExpectSignal))
		now, grown := workflow.Now(ctx), workflow.GetInfo(ctx).GetContinueAsNewSuggested()
		if m.delivering == 0 && !grown {
			m.deliver(ctx)
		}
		next := m.sweep(now.UTC())
		if m.delivering == 0 && workflow.AllHandlersFinished(ctx) {
			if next.IsZero() && !now.Before(earliestEnd) {
				return nil
			}
			if grown {
				return workflow.NewContinueAsNewError(ctx, job.MailboxWorkflow, job.Pack(m.MailboxState))
			}
		}
		if next.IsZero() && now.Before(earliestEnd) {
			next = earliestEnd
		}
		sweep.set(ctx, next)
		if err := workflow.Await(ctx, func() bool {
			return m.changed || signalled(ctx, job.SubscribeSignal, job.ExpectSignal) || sweep.rung()
		}); err != nil {
			return err
		}
	}
}

func (m *mailbox) handleUpdates(ctx workflow.Context) error {
	// A post that the validator refuses leaves nothing in the history, however often it is tried.
	if err := workflow.SetUpdateHandlerWithOptions(ctx, job.PostUpdate, m.post, workflow.UpdateHandlerOptions{Validator: m.hasRoom}); err != nil {
		return err
	}
	if err := workflow.SetUpdateHandler(ctx, job.CollectUpdate, m.collect); err != nil {
		return err
	}
	return workflow.SetUpdateHandler(ctx, job.ClaimUpdate, m.claim)
}

func (m *mailbox) holds(id string) bool { return slices.ContainsFunc(m.Posts, withID(id)) }

func withID(id string) func(job.Post) bool { return func(p job.Post) bool { return p.ID == id } }

func (m *mailbox) hasRoom(input job.Payload) error {
	post, err := job.Unpack[job.Post](input)
	if err != nil || m.holds(post.ID) {
		return err
	}
	const envelope = 100 // the bytes of a post's times and field names
	posts, size := append(slices.Clip(m.Posts), post), 0
	for _, p := range posts {
		size += envelope + len(p.ID) + len(p.Body)
	}
	if size > job.MailboxBytes && job.PackedSize(job.Pack(posts)) > job.MailboxBytes {
		return temporal.NewApplicationError("the messages kept for this correlation value fill their mailbox", job.MailboxFull)
	}
	return nil
}

func (m *mailbox) post(_ workflow.Context, input job.Payload) error {
	m.changed = true
	post, err := job.Unpack[job.Post](input)
	if err != nil || m.holds(post.ID) {
		return err
	}
	place := len(m.Posts)
	for place > 0 && m.Posts[place-1].Came.After(post.Came) {
		place--
	}
	m.Posts, m.Expected = slices.Insert(m.Posts, place, post), slices.DeleteFunc(m.Expected, withID(post.ID))
	return nil
}

// expect notes the messages that are on their way, unless their jobs were quicker.
func (m *mailbox) expect(posts []job.Post) {
	for _, post := range posts {
		if !m.holds(post.ID) && !slices.ContainsFunc(m.Expected, withID(post.ID)) {
			post.Expires = post.Came.Add(lease)
			m.Expected = append(m.Expected, post)
		}
	}
}

// collect answers a wait whose time has run out.
func (m *mailbox) collect(ctx workflow.Context, input job.Payload) (job.Payload, error) {
	m.changed = true
	m.expect(drain[job.Post](ctx, job.ExpectSignal)) // a handler may run before the main loop has
	wanted, err := job.Unpack[job.Wanted](input)
	if i := slices.IndexFunc(m.Posts, wanted.Takes); i >= 0 {
		return job.Pack(job.Collection{Post: &m.Posts[i]}), err
	}
	var collection job.Collection
	for _, post := range m.Expected {
		if wanted.Awaits(post) {
			collection.Expected = append(collection.Expected, post.ID)
		}
	}
	return job.Pack(collection), err
}

// claim lets a job through unless its event came within the period of one that was.
func (m *mailbox) claim(ctx workflow.Context, input job.Payload) (string, error) {
	m.changed = true
	claim, err := job.Unpack[job.Claim](input)
	if err != nil {
		return "", err
	}
	// Jobs may run in another order than their events came in, and long after.
	for _, earlier := range m.Claims {
		if claim.Span.From.Before(earlier.Span.To) && earlier.Span.From.Before(claim.Span.To) {
			return earlier.Job, nil
		}
	}
	claim.Lapses = workflow.Now(ctx).UTC().Add(claim.Span.To.Sub(claim.Span.From) + lease)
	m.Claims = append(m.Claims[max(0, len(m.Claims)+1-mostClaims):], claim)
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

// deliver gives a round of subscriptions the oldest message that each wants, which ends them.
func (m *mailbox) deliver(ctx workflow.Context) {
	size := 0
	m.Subscriptions = slices.DeleteFunc(m.Subscriptions, func(s job.Subscription) bool {
		i := slices.IndexFunc(m.Posts, s.Wanted.Takes)
		if i < 0 || m.delivering == roundDeliveries || size >= roundBytes {
			return false
		}
		delivery := job.Pack(m.Posts[i])
		sent := workflow.SignalExternalWorkflow(ctx, s.Workflow, "", s.Signal(), delivery)
		size += job.PackedSize(delivery)
		m.delivering++
		workflow.Go(ctx, func(ctx workflow.Context) {
			_ = sent.Get(ctx, nil) // fails only if the workflow has ended
			m.delivering--
			m.changed = true
		})
		return true
	})
}

// sweep forgets what has run out, if a sweep is due. It returns when the next will have something
// to forget, or the zero time if nothing is left.
func (m *mailbox) sweep(now time.Time) (next time.Time) {
	var cutoff time.Time
	if !now.Before(m.Swept.Add(sweepEvery)) {
		cutoff, m.Swept = m.Swept, now
	}
	over := func(end time.Time) bool {
		if !end.After(cutoff) {
			return true
		}
		if next.IsZero() || end.Before(next) {
			next = end
		}
		return false
	}
	expired := func(p job.Post) bool { return over(p.Expires) }
	m.Posts, m.Expected = slices.DeleteFunc(m.Posts, expired), slices.DeleteFunc(m.Expected, expired)
	m.Subscriptions = slices.DeleteFunc(m.Subscriptions, func(s job.Subscription) bool { return over(s.Lapses) })
	m.Claims = slices.DeleteFunc(m.Claims, func(c job.Claim) bool { return over(c.Lapses) })
	if due := m.Swept.Add(sweepEvery); !next.IsZero() && next.Before(due) {
		return due
	}
	return next
}
