package job

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/data/value"
)

// The names for the end of a wait. The mailbox's other names are with those of the other workflows.
const (
	CollectActivity = "undercover.Collect"
	CollectUpdate   = "collect" // to a Mailbox: Wanted, answered by a Collection
	ExpectSignal    = "expect"  // to a Mailbox: a Post without its body
)

// The answer to an update repeats its request, and the answers of one workflow task may take 4 MB. So a large
// message goes as a signal, and a small update then asks the mailbox to keep it.
const (
	LargePostBytes = 128 << 10
	OfferSignal    = "offer" // to a Mailbox: Post
	KeepUpdate     = "keep"  // to a Mailbox: Offer, answered by whether it has the message
)

// Offer stands for a large message.
type Offer struct {
	ID string `json:"id"`
	// Size is its own, once compressed.
	Size int `json:"size"`
}

// MailboxBytes is the most that a mailbox's kept messages may take, once compressed.
const MailboxBytes = 1500 << 10

// CollectEvery is how often a wait whose time has run out asks after a message that is on its way.
const CollectEvery = 3 * time.Second

// Address names a mailbox: an agent and a correlation value.
type Address struct {
	Agent string `json:"agent"`
	Value string `json:"value"`
}

// Post is a correlated message.
type Post struct {
	// ID is that of the job that hands it on.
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
	// Until leaves out messages that came later; it is zero for a wait without a time-out.
	Until time.Time `json:"until,omitzero"`
	// Began leaves out messages that had expired by then.
	Began time.Time `json:"began"`
	// Skip lists messages that were consumed, or didn't meet the wait's condition.
	Skip []string `json:"skip,omitempty"`
}

// Takes reports whether a message is one that is wanted. It reads no clock, so the answer is the
// same however late the question is asked.
func (w Wanted) Takes(p Post) bool { return !p.Expires.Before(w.Began) && w.Awaits(p) }

// Awaits is Takes for a message that is still on its way, and so can't have expired.
func (w Wanted) Awaits(p Post) bool {
	return !p.Came.Before(w.Since) && (w.Until.IsZero() || !p.Came.After(w.Until)) && !slices.Contains(w.Skip, p.ID)
}

// Subscription asks a mailbox for one message.
type Subscription struct {
	Wanted   Wanted `json:"wanted"`
	Workflow string `json:"workflow"`
	// Token tells the wait from the workflow's others.
	Token string `json:"token"`
	// Lapses is when the mailbox may forget the subscription, unless it is renewed.
	Lapses time.Time `json:"lapses"`
}

// Signal names the signal that carries the Post to the workflow.
func (s Subscription) Signal() string { return DeliverySignal + "/" + s.Token }

// Collection is a mailbox's last word to a wait whose time has run out.
type Collection struct {
	Post *Post `json:"post,omitzero"`
	// Expected lists the jobs of messages that came in time and haven't been handed on yet.
	Expected []string `json:"expected,omitempty"`
}

// Claim asks to be the one event that is let through for a period. The answer is the job that is.
type Claim struct {
	Job string `json:"job"`
	// Span starts when the job's event was accepted.
	Span Span `json:"span"`
	// Lapses is when the mailbox may forget the claim.
	Lapses time.Time `json:"lapses,omitzero"`
}

// MailboxState is the input of the Mailbox workflow.
type MailboxState struct {
	// Posts are in the order that they came.
	Posts []Post `json:"posts,omitempty"`
	// Expected holds the messages that were accepted, and whose jobs haven't posted them yet.
	Expected      []Post         `json:"expected,omitempty"`
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
	Claims        []Claim        `json:"claims,omitempty"`
	// Swept is when the mailbox last forgot what had run out.
	Swept time.Time `json:"swept,omitzero"`
}
