package intake

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// joinFor is how long a workflow takes more jobs. Lists go by its start, so they mustn't be much newer.
const joinFor = 3 * time.Second

// lastRun is the shared workflow that the batch before went into.
type lastRun struct {
	id         string
	began      time.Time
	jobs, size int
}

// storeBatch adds a batch to the last one's workflow if that is still waiting for grants, and
// otherwise starts a new one. Handing a queue from one workflow to the next takes as long as a
// dozen jobs do, so a backlog drains faster in few large workflows.
func (in *Intake) storeBatch(ctx context.Context, last *lastRun, items []*item) error {
	ctx = context.WithoutCancel(ctx)
	items, settle := distinct(items)
	defer settle()
	run, ticketed := *last, items[0].spec.Ticketed
	// After a failure nobody knows how many jobs it has.
	*last = lastRun{}
	joined, err := in.joinRun(ctx, run, items)
	switch {
	case joined:
		if err = in.enqueue(ctx, items); err == nil {
			in.announce(ctx, items)
		}
	case err == nil:
		run, err = lastRun{}, in.put(ctx, items, true)
	}
	if err != nil || !ticketed {
		return err
	}
	for _, it := range unrepeated(items) {
		if home := job.Home(it.job.ID); home != run.id {
			run = lastRun{id: home, began: time.Now()}
		}
		run.jobs, run.size = run.jobs+1, run.size+it.size
	}
	*last = run
	return nil
}

func (in *Intake) joinRun(ctx context.Context, run lastRun, items []*item) (bool, error) {
	for _, it := range items {
		run.size += it.size
	}
	if time.Since(run.began) > joinFor || run.jobs+len(items) > job.SharedJobs || run.size > items[0].spec.Limit.Scale(job.SharedBytes) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, store.RequestTimeout)
	defer cancel()
	err := in.claiming(ctx, items, func(items []*item) error {
		jobs := make([]*job.Job, len(items))
		for i, it := range items {
			it.job.ID = job.MemberID(run.id, run.jobs+i)
			it.receipt.ID, jobs[i] = it.job.ID, it.job
		}
		return in.store.Join(ctx, run.id, jobs, claimsOf(items)...)
	})
	if store.NotFound(err) {
		return false, nil
	}
	return err == nil, err
}
