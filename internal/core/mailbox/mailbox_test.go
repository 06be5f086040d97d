package mailbox

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/core/job"
)

var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func minutes(t *rapid.T, label string, most int) time.Duration {
	return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * time.Minute
}

// model plays the jobs around a mailbox, and forgets nothing.
type model struct {
	box Box
	now time.Time
	// onTheirWay are the messages that were accepted and not yet posted.
	onTheirWay, posted []job.Post
	waits              map[string]job.Subscription
	through            []job.Claim
	ids                int
}

func (m *model) id() string {
	m.ids++
	return strconv.Itoa(m.ids)
}

// oldest is the plain reading of what a wait takes. It returns nil if there is no such message.
func (m *model) oldest(w job.Wanted) (oldest *job.Post) {
	for _, p := range m.posted {
		inTime := p.Came.Compare(w.Since) >= 0 && (w.Until.IsZero() || p.Came.Compare(w.Until) <= 0)
		if inTime && p.Expires.Compare(w.Began) >= 0 && !slices.Contains(w.Skip, p.ID) && (oldest == nil || p.Came.Before(oldest.Came)) {
			oldest = &p
		}
	}
	return oldest
}

func (m *model) wanted(t *rapid.T) job.Wanted {
	w := job.Wanted{Began: m.now}
	if !rapid.Bool().Draw(t, "durable") {
		w.Since = m.now.Add(-minutes(t, "age of the job", 30))
	}
	if rapid.Bool().Draw(t, "times out") {
		w.Until = m.now.Add(minutes(t, "timeout", 30))
	}
	for _, p := range m.posted {
		if rapid.IntRange(0, 3).Draw(t, "consumed") == 0 {
			w.Skip = append(w.Skip, p.ID)
		}
	}
	return w
}

// repeated does something once or, as a retry after a crash does, twice.
func repeated(t *rapid.T, do func()) {
	for range rapid.IntRange(1, 2).Draw(t, "times") {
		do()
	}
}

func (m *model) accept(t *rapid.T) {
	post := job.Post{ID: m.id(), Came: m.now}
	m.onTheirWay = append(m.onTheirWay, post)
	repeated(t, func() { m.box.Expect(post) })
}

func (m *model) post(t *rapid.T) {
	if len(m.onTheirWay) == 0 {
		t.Skip("no message is on its way")
	}
	i := rapid.IntRange(0, len(m.onTheirWay)-1).Draw(t, "message")
	post := m.onTheirWay[i]
	post.Expires = m.now.Add(minutes(t, "keep", 60))
	m.onTheirWay, m.posted = slices.Delete(m.onTheirWay, i, i+1), append(m.posted, post)
	repeated(t, func() { m.box.Post(post) })
	m.box.Expect(job.Post{ID: post.ID, Came: post.Came}) // it may be announced late
}

func (m *model) wait(t *rapid.T) {
	s := job.Subscription{Wanted: m.wanted(t), Workflow: "job", Token: m.id(), Lapses: m.now.Add(Lease)}
	m.waits[s.Token] = s
	repeated(t, func() { m.box.Subscribe(s) })
}

func (m *model) collect(t *rapid.T) {
	wanted := m.wanted(t)
	want := job.Collection{Post: m.oldest(wanted)}
	for _, p := range m.onTheirWay {
		if want.Post == nil && !p.Came.Before(wanted.Since) {
			want.Expected = append(want.Expected, p.ID)
		}
	}
	require.Equal(t, want, m.box.Collect(wanted))
}

func (m *model) claim(t *rapid.T) {
	const period = 20 * time.Minute
	came := m.now.Add(-minutes(t, "time in its queue", 60))
	claim := job.Claim{Job: m.id(), Span: job.Span{From: came, To: came.Add(period)}}
	i := slices.IndexFunc(m.through, func(c job.Claim) bool { return c.Span.From.Sub(came).Abs() < period })
	if i < 0 {
		i, m.through = len(m.through), append(m.through, claim)
	}
	repeated(t, func() { require.Equal(t, m.through[i].Job, m.box.Claim(claim, m.now)) })
}

// deliver runs after each of the others, as it does in the workflow.
func (m *model) deliver(t *rapid.T) {
	m.box.Deliver(func(s job.Subscription, post job.Post) bool {
		require.Contains(t, m.waits, s.Token, "a wait got a second message")
		require.Equal(t, m.oldest(s.Wanted), &post)
		delete(m.waits, s.Token)
		return true
	})
	for _, s := range m.waits {
		require.Nil(t, m.oldest(s.Wanted), "a wait didn't get its message")
	}
	require.Len(t, m.box.Subscriptions, len(m.waits))
	require.LessOrEqual(t, len(m.box.Posts), len(m.posted))
	m.box.Sweep(m.now)
}

func TestEachWaitGetsTheOldestMessageThatItMayTake(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{now: newYear, waits: map[string]job.Subscription{}}
		t.Repeat(map[string]func(*rapid.T){
			"accept": m.accept, "post": m.post, "wait": m.wait, "collect": m.collect, "claim": m.claim, "": m.deliver,
			"time passes": func(t *rapid.T) {
				if m.now.Sub(newYear) < Lease/2 {
					m.now = m.now.Add(minutes(t, "minutes", 30))
				}
			},
			"continue as new": func(t *rapid.T) {
				state, err := job.Unpack[job.MailboxState](job.Pack(m.box.MailboxState))
				require.NoError(t, err)
				m.box = Box{state}
			},
		})
	})
}

// Whatever the outages, a message outlasts the first moment at which the mailbox is seen to be
// past its `keep`, and a mailbox that follows its own alarm ends up empty.
func TestSweepsForgetOnlyWhatWasSeenToRunOut(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		box, now, seenOut := &Box{}, newYear, map[string]time.Time{}
		for i := range rapid.IntRange(1, 20).Draw(t, "messages") {
			box.Post(job.Post{ID: strconv.Itoa(i), Expires: now.Add(minutes(t, "keep", 3000))})
		}
		posts := slices.Clone(box.Posts)
		for next, rounds := box.Sweep(now), 0; ; next, rounds = box.Sweep(now), rounds+1 {
			for _, post := range posts {
				if _, seen := seenOut[post.ID]; !seen && !post.Expires.After(now) {
					seenOut[post.ID] = now
				}
				if out, seen := seenOut[post.ID]; !seen || now.Before(out.Add(sweepEvery)) {
					require.True(t, box.Holds(post.ID))
				}
			}
			if next.IsZero() {
				break
			}
			require.True(t, next.After(now) && rounds <= 2*len(posts))
			now = next.Add(minutes(t, "outage", 3000))
		}
		require.Empty(t, box.Posts)
	})
}
