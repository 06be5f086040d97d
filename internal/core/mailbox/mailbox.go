// Package mailbox holds the rules of one mailbox: what it keeps, whom it gives each message, and
// when it forgets. It reads no clock and does no I/O, so the Mailbox workflow and whoever reads
// that workflow's history arrive at the same contents.
package mailbox

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// Lease is how long a mailbox remembers what nobody renews.
	Lease = 24 * time.Hour
	// sweepEvery is the least time between two sweeps. A sweep forgets only what had run out at the
	// one before, so after an outage of any length, waits and posts that were on their way have
	// this long to arrive.
	sweepEvery = 10 * time.Minute
	// mostClaims is how many of the events that were let through a mailbox remembers.
	mostClaims = 1000
)

// Box is a mailbox. Whatever it is told may be told again, to no effect.
type Box struct{ job.MailboxState }

// Holds reports whether it has a message.
func (b *Box) Holds(id string) bool { return slices.ContainsFunc(b.Posts, withID(id)) }

func withID(id string) func(job.Post) bool { return func(p job.Post) bool { return p.ID == id } }

// Fits reports whether there is room for a message.
func (b *Box) Fits(post job.Post) bool {
	const envelope = 100 // the bytes of a post's times and field names
	posts, size := append(slices.Clip(b.Posts), post), 0
	for _, p := range posts {
		size += envelope + len(p.ID) + len(p.Body)
	}
	return size <= job.MailboxBytes || b.Holds(post.ID) || job.PackedSize(job.Pack(posts)) <= job.MailboxBytes
}

// HasRoom reports whether a message that takes so much once compressed may fit.
func (b *Box) HasRoom(size int) bool {
	return len(b.Posts) == 0 || job.PackedSize(job.Pack(b.Posts))+size <= job.MailboxBytes
}

// Post keeps a message, in the order in which the events came.
func (b *Box) Post(post job.Post) {
	if b.Holds(post.ID) {
		return
	}
	place := len(b.Posts)
	for place > 0 && b.Posts[place-1].Came.After(post.Came) {
		place--
	}
	b.Posts, b.Expected = slices.Insert(b.Posts, place, post), slices.DeleteFunc(b.Expected, withID(post.ID))
}

// Expect notes the messages that are on their way, unless their jobs were quicker.
func (b *Box) Expect(posts ...job.Post) {
	for _, post := range posts {
		if !b.Holds(post.ID) && !slices.ContainsFunc(b.Expected, withID(post.ID)) {
			post.Expires = post.Came.Add(Lease)
			b.Expected = append(b.Expected, post)
		}
	}
}

// Collect answers a wait whose time has run out.
func (b *Box) Collect(wanted job.Wanted) (collection job.Collection) {
	if i := slices.IndexFunc(b.Posts, wanted.Takes); i >= 0 {
		return job.Collection{Post: &b.Posts[i]}
	}
	for _, post := range b.Expected {
		if wanted.Awaits(post) {
			collection.Expected = append(collection.Expected, post.ID)
		}
	}
	return collection
}

// Claim returns the job that is let through: this one, unless its event came within the period of another's.
func (b *Box) Claim(claim job.Claim, now time.Time) (through string) {
	// Jobs may run in another order than their events came in, and long after.
	for _, earlier := range b.Claims {
		if claim.Span.From.Before(earlier.Span.To) && earlier.Span.From.Before(claim.Span.To) {
			return earlier.Job
		}
	}
	claim.Lapses = now.UTC().Add(claim.Span.To.Sub(claim.Span.From) + Lease)
	b.Claims = append(b.Claims[max(0, len(b.Claims)+1-mostClaims):], claim)
	return claim.Job
}

// Subscribe keeps one subscription for each wait; a renewal takes the place of the first.
func (b *Box) Subscribe(subscriptions ...job.Subscription) {
	for _, s := range subscriptions {
		b.Unsubscribe(s.Workflow, s.Signal())
		b.Subscriptions = append(b.Subscriptions, s)
	}
}

// Unsubscribe ends the subscription that a signal to a workflow answers, and returns it if there was one.
func (b *Box) Unsubscribe(workflow, signal string) (ended job.Subscription, found bool) {
	i := slices.IndexFunc(b.Subscriptions, func(s job.Subscription) bool { return s.Workflow == workflow && s.Signal() == signal })
	if i < 0 {
		return ended, false
	}
	ended = b.Subscriptions[i]
	b.Subscriptions = slices.Delete(b.Subscriptions, i, i+1)
	return ended, true
}

// Deliver offers send each subscription with the oldest message that it wants, and ends those that send takes.
func (b *Box) Deliver(send func(job.Subscription, job.Post) bool) {
	b.Subscriptions = slices.DeleteFunc(b.Subscriptions, func(s job.Subscription) bool {
		i := slices.IndexFunc(b.Posts, s.Wanted.Takes)
		return i >= 0 && send(s, b.Posts[i])
	})
}

// Sweep forgets what has run out, if a sweep is due. It returns when the next will have something
// to forget, or the zero time if nothing is left.
func (b *Box) Sweep(now time.Time) (next time.Time) {
	var cutoff time.Time
	if !now.Before(b.Swept.Add(sweepEvery)) {
		cutoff, b.Swept = b.Swept, now.UTC()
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
	b.Posts, b.Expected = slices.DeleteFunc(b.Posts, expired), slices.DeleteFunc(b.Expected, expired)
	b.Subscriptions = slices.DeleteFunc(b.Subscriptions, func(s job.Subscription) bool { return over(s.Lapses) })
	b.Claims = slices.DeleteFunc(b.Claims, func(c job.Claim) bool { return over(c.Lapses) })
	if due := b.Swept.Add(sweepEvery); !next.IsZero() && next.Before(due) {
		return due
	}
	return next
}
