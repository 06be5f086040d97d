package intake

import (
	"context"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// lastRun is the shared workflow that the batch before went into.
type lastRun struct {
	id         string
	jobs, size int
}

// storeBatch adds a batch to the last one's workflow if that is still waiting for grants, and
// otherwise starts a new one. Handing a queue from one workflow to the next takes as long as a
// dozen jobs do, so a backlog drains faster in few large workflows.
func (in *Intake) storeBatch(ctx context.Context, last *lastRun, items []*item) error {
	run, size := *last, 0
	for _, it := range items {
		size += it.size
	}
	// After a failure nobody knows how many jobs it has.
	*last = lastRun{}
	joined, err := in.joinRun(ctx, run, items, size)
	switch {
	case joined:
		err = in.enqueue(context.WithoutCancel(ctx), items)
	case err == nil:
		run, err = lastRun{}, in.put(ctx, items, true)
	}
	if id := items[0].job.ID; err == nil && items[0].spec.Ticketed && job.IsMember(id) {
		*last = lastRun{job.Home(id), run.jobs + len(items), run.size + size}
	}
	return err
}

func (in *Intake) joinRun(ctx context.Context, run lastRun, items []*item, size int) (bool, error) {
	if run.id == "" || run.jobs+len(items) > job.SharedJobs || run.size+size > items[0].spec.Limit.Scale(job.SharedBytes) {
		return false, nil
	}
	jobs := make([]*job.Job, len(items))
	for i, it := range items {
		it.job.ID = job.MemberID(run.id, run.jobs+i)
		it.receipt.ID, jobs[i] = it.job.ID, it.job
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.RequestTimeout)
	defer cancel()
	err := in.store.Signal(ctx, run.id, job.JoinSignal, jobs)
	if store.NotFound(err) {
		return false, nil
	}
	return err == nil, err
}
