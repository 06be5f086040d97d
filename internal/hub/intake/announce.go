package intake

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// posts is what this process's jobs have posted lately.
type posts struct {
	ids *lru.Cache[string, struct{}]
	// latest is in Unix nanoseconds.
	latest atomic.Int64
}

// Posted notes that a job has posted its message, which then needs no announcing.
func (in *Intake) Posted(id string) {
	in.posts.ids.Add(id, struct{}{})
	in.posts.latest.Store(time.Now().UnixNano())
}

// announce tells mailboxes of the messages that have just been stored, so that no wait times out
// on one whose job hasn't got to run yet. The jobs post their messages even if this fails.
func (in *Intake) announce(ctx context.Context, items []*item) {
	items = slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.correlated == nil || it.job.State.Status.Stopped() })
	// In heavy traffic it saves the mailboxes a third of their work to let the jobs go first, for as long as posts get through.
	for began := time.Now(); len(items) > 0 && job.IsMember(items[0].job.ID) && time.Since(began) < 3*time.Second; time.Sleep(5 * time.Millisecond) {
		items = slices.DeleteFunc(items, func(it *item) bool { return in.posts.ids.Contains(it.job.ID) })
		if min(time.Since(began), time.Since(time.Unix(0, in.posts.latest.Load()))) > 200*time.Millisecond {
			break
		}
	}
	var signals errgroup.Group
	signals.SetLimit(startsAtOnce)
	for _, it := range items {
		signals.Go(func() error {
			at, err := interp.Destination(it.correlated, it.job)
			if err != nil || in.posts.ids.Contains(it.job.ID) {
				return err
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.RequestTimeout)
			defer cancel()
			return in.store.Expect(ctx, at, it.job)
		})
	}
	if err := signals.Wait(); err != nil {
		in.logger.Warn("a wait may time out before a message that was just accepted reaches it", "error", err)
	}
}
