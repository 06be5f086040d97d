package admin

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/grants"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// Queue is how a queue stands.
type Queue struct {
	Name string `json:"name"`
	// Concurrency is zero for no limit.
	Concurrency int    `json:"concurrency"`
	Rate        string `json:"rate,omitzero"`
	Paused      bool   `json:"paused"`
	// BlackoutUntil is set during a blackout.
	BlackoutUntil time.Time `json:"blackout_until,omitzero"`
	// Depth counts the jobs that wait for their grant, and Running those that have one. Jobs that
	// no rule applies to start at once, and are in neither.
	Depth   int `json:"depth"`
	Running int `json:"running"`
	// Retrying and Broken count jobs with that status.
	Retrying int `json:"retrying"`
	Broken   int `json:"broken"`
	// Oldest is when the job that has waited longest entered the queue, and OldestJob is its id.
	Oldest    *time.Time `json:"oldest"`
	OldestJob string     `json:"oldest_job,omitzero"`
	// BlockedBy lists the oldest jobs that keep others waiting.
	BlockedBy []string `json:"blocked_by"`
}

// Queues describes the config's queues, by name.
func (ad *Admin) Queues(ctx context.Context) ([]Queue, error) {
	configured := config.Sorted(ad.config.Get().Queues)
	queues := make([]Queue, len(configured))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(4)
	var troubles map[trouble]int
	reads.Go(func() (err error) {
		troubles, err = ad.troubles(ctx)
		return err
	})
	for i, q := range configured {
		reads.Go(func() (err error) {
			queues[i], err = ad.describeQueue(ctx, q)
			return err
		})
	}
	err := reads.Wait()
	for i := range queues {
		q := &queues[i]
		q.Retrying, q.Broken = troubles[trouble{job.Keyword(q.Name), job.Retrying}], troubles[trouble{job.Keyword(q.Name), job.Broken}]
	}
	return queues, err
}

func (ad *Admin) describeQueue(ctx context.Context, configured *config.Queue) (q Queue, err error) {
	q = Queue{Name: configured.Name, Concurrency: configured.Concurrency, Rate: configured.Rate.Text}
	table, _, err := ad.store.ReadQueue(ctx, ad.queueRef(q.Name))
	if err != nil {
		return q, err
	}
	if table == nil {
		table = grants.New(job.QueueState{Rules: ad.store.Rules(q.Name)})
	}
	view := table.View(time.Now())
	q.Paused, q.BlackoutUntil, q.Depth, q.Running, q.BlockedBy = view.Paused, view.ClosedUntil, view.Waiting, view.Running, view.Blockers
	if view.Oldest != nil {
		q.Oldest, q.OldestJob = new(time.UnixMilli(view.Oldest.Since).UTC()), view.Oldest.Job
	}
	return q, nil
}

func (ad *Admin) queueRef(name string) job.QueueRef {
	return job.QueueRef{Hub: ad.store.Hub, Name: name}
}

// Pause keeps a queue from starting jobs. Those that are running finish, and events are still accepted.
func (ad *Admin) Pause(ctx context.Context, queue string) error {
	return ad.setPaused(ctx, queue, true)
}

// Resume undoes Pause.
func (ad *Admin) Resume(ctx context.Context, queue string) error {
	return ad.setPaused(ctx, queue, false)
}

func (ad *Admin) setPaused(ctx context.Context, name string, paused bool) error {
	queues := ad.config.Get().Queues
	if queues[name] == nil {
		// One that has left the config may still have jobs.
		if known, err := ad.store.Exists(ctx, ad.queueRef(job.Keyword(name)).ID()); err != nil {
			return err
		} else if !known {
			return refusal.New(refusal.NotFound, "There is no queue %q.%s", name, suggest.Hint(name, config.Names(queues)))
		}
	}
	if err := intake.Tell(ctx, ad.store, ad.queueRef(name), &job.Notice{Paused: &paused}); err != nil || !paused {
		return err
	}
	return ad.store.AwaitPaused(ctx, ad.queueRef(name))
}
