package job

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/value"
)

// Address names a mailbox: an agent and a correlation value.
type Address struct {
	Agent string `json:"agent"`
	Value string `json:"value"`
}

// Post is a correlated message.
type Post struct {
	ID   string    `json:"id"`
	Body value.Doc `json:"body,omitzero"`
	// Came is when its event was accepted, and Expires when its `keep` runs out.
	Came    time.Time `json:"came"`
	Expires time.Time `json:"expires"`
}

// Wanted describes the message that a wait is for.
type Wanted struct {
	Address Address `json:"address"`
	// Since leaves out messages that came earlier; it is zero for a durable wait.
	Since time.Time `json:"since,omitzero"`
	// Began leaves out messages that had expired by then.
	Began time.Time `json:"began"`
	// Skip lists messages that were consumed, or didn't meet the wait's condition.
	Skip []string `json:"skip,omitempty"`
}

// Takes reports whether a message is one that is wanted.
func (w Wanted) Takes(p Post) bool {
	return !p.Came.Before(w.Since) && !p.Expires.Before(w.Began) && !slices.Contains(w.Skip, p.ID)
}

// Subscription asks a mailbox for one message.
type Subscription struct {
	Wanted   Wanted `json:"wanted"`
	Workflow string `json:"workflow"`
	// Token comes back with the message, and tells it from one for an earlier wait.
	Token string `json:"token"`
	// Lapses is when the mailbox forgets the subscription, unless it is renewed.
	Lapses time.Time `json:"lapses"`
}

// Delivery is a mailbox's answer to a Subscription.
type Delivery struct {
	Token string `json:"token"`
	Post  Post   `json:"post"`
}

// Claim asks to be the one event that is let through for a period. The answer is the job that is.
type Claim struct {
	Job string `json:"job"`
	// Span starts when the job's event was accepted.
	Span Span `json:"span"`
	// Made is when the mailbox got the claim, which is later if the job had to wait for its turn.
	Made time.Time `json:"made,omitzero"`
}

// MailboxState is the input of the Mailbox workflow.
type MailboxState struct {
	Posts         []Post         `json:"posts,omitempty"`
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
	Claims        []Claim        `json:"claims,omitempty"`
}

// MailboxFull is the type of the error with which a mailbox refuses a Post.
const MailboxFull = "MailboxFull"
