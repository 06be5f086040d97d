package workflows

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/job"
)

// Whatever the outages, a message outlasts the first moment at which the mailbox is seen to be
// past its `keep`, and a mailbox that follows its own alarm ends up empty.
func TestMailboxSweepsOnlyWhatItSawRunOut(t *testing.T) {
	t.Parallel()
	minutes := rapid.SliceOfN(rapid.IntRange(0, 3000), 1, 20)
	for seed := range 500 {
		now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		m, posts := &mailbox{}, []job.Post{}
		for i, keep := range minutes.Example(seed) {
			posts = append(posts, job.Post{ID: strconv.Itoa(i), Expires: now.Add(time.Duration(keep) * time.Minute)})
		}
		m.Posts = append(m.Posts, posts...)
		seenOut, outages := map[string]time.Time{}, minutes.Example(seed+1000)
		for next, rounds := m.sweep(now), 0; ; rounds++ {
			for _, post := range posts {
				if _, seen := seenOut[post.ID]; !seen && !post.Expires.After(now) {
					seenOut[post.ID] = now
				}
				if out, seen := seenOut[post.ID]; !seen || now.Before(out.Add(sweepEvery)) {
					require.True(t, m.holds(post.ID), "seed %d", seed)
				}
			}
			if next.IsZero() {
				break
			}
			require.True(t, next.After(now) && rounds <= 2*len(posts), "seed %d", seed)
			if now = next; rounds < len(outages) {
				now = now.Add(time.Duration(outages[rounds]) * time.Minute)
			}
			next = m.sweep(now)
		}
		require.Empty(t, m.Posts, "seed %d", seed)
	}
}
