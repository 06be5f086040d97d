package workflows

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/grants"
	"github.com/undercover/undercover/internal/core/job"
)

const (
	// queueHistory keeps the history short, as everyone who looks at a queue reads all of it.
	queueHistory = 3000
	// Those who hold a grant are checked on soon, and less often while nothing happens.
	soonestCheck = 2 * time.Second
	rarestCheck  = 15 * time.Second
	mostChecked  = 200
)

// queue is the state of a Queue workflow.
type queue struct {
	ref   job.QueueRef
	table *grants.Table
	// discards are pages that are no longer needed, and paging counts those asked for and not heard of.
	discards []job.Page
	paging   int
	shown    job.QueueSummary

	opening, check await.Alarm
	checkEvery     time.Duration
	// grantAtCheck is the latest grant at the last check, and checked is how far that got.
	grantAtCheck int64
	checked      int
}

// Queue gives jobs their grants. It never ends, and can't be cancelled.
func Queue(ctx workflow.Context, input job.Payload) error {
	state, err := job.Unpack[job.QueueState](input)
	if err != nil {
		return err
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	q := &queue{ref: state.Queue, table: grants.New(state), grantAtCheck: state.Grant}
	q.publish(ctx)
	for {
		notices, now := await.Drain[job.Notice](ctx, job.NoticeSignal), workflow.Now(ctx)
		if outgrown(ctx) {
			return q.continueAsNew(ctx, notices)
		}
		grants := q.table.Take(notices, now)
		q.react(ctx, notices)
		if err := q.act(ctx, grants); err != nil {
			return err
		}
		if err := q.wait(ctx, now); err != nil {
			return err
		}
	}
}

func outgrown(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() > queueHistory
}

// continueAsNew grants nothing, as it fails and is done again if a signal comes meanwhile. It also
// depends on no notice: the history may be so long that the server takes no more signals.
func (q *queue) continueAsNew(ctx workflow.Context, notices []job.Notice) error {
	for {
		for _, notice := range notices {
			q.table.Apply(notice, workflow.Now(ctx))
		}
		q.react(ctx, notices)
		work := job.QueueWork{Queue: q.ref, Discard: q.discards, Store: q.table.Surplus(), Silent: true}
		q.discards = nil
		if len(work.Discard)+len(work.Store) == 0 {
			return workflow.NewContinueAsNewError(ctx, job.QueueWorkflow, job.Pack(q.table.Snapshot()))
		}
		if err := await.Persistently(ctx, job.QueueWorkActivity, "", work); err != nil {
			return err
		}
		q.table.Shed(work.Store)
		notices = await.Drain[job.Notice](ctx, job.NoticeSignal)
	}
}

// react does what notices call for beyond the table, once the table has them.
func (q *queue) react(ctx workflow.Context, notices []job.Notice) {
	for _, notice := range notices {
		q.checkEvery = 0
		if notice.Paused != nil || notice.Rules != nil {
			q.publish(ctx)
		}
		if page := cmp.Or(notice.Stored, notice.Loaded); page != nil {
			q.paging = max(0, q.paging-1)
			if !q.table.Has(*page) {
				q.discards = append(q.discards, job.Page{ID: page.ID})
			}
		}
	}
}

// publish tells those who submit what they need to know.
func (q *queue) publish(ctx workflow.Context) {
	if summary := q.table.Summary(); summary != q.shown {
		q.shown = summary
		_ = workflow.UpsertMemo(ctx, map[string]any{job.SummaryMemo: job.Pack(summary)}) // fails only if it can't be encoded
	}
}

// act delivers grants, checks on holders and writes and reads pages. What comes of it returns as notices.
func (q *queue) act(ctx workflow.Context, grants []job.Grant) error {
	work := job.QueueWork{Queue: q.ref, Grants: grants, Suspects: q.suspects(), Discard: q.discards}
	q.discards = nil
	if q.paging == 0 {
		work.Store, work.Load = q.table.Paging()
		q.paging = len(work.Store) + len(work.Load)
	}
	if len(grants)+len(work.Suspects)+len(work.Discard)+len(work.Store)+len(work.Load) == 0 {
		return nil
	}
	return await.Persistently(ctx, job.QueueWorkActivity, "", work)
}

// suspects returns, when a check is due, some of the grants that were already held at the last.
func (q *queue) suspects() []job.Grant {
	if !q.check.Rung() {
		return nil
	}
	held, latest := q.table.Held()
	lingering := slices.DeleteFunc(held, func(g job.Grant) bool { return g.Number > q.grantAtCheck })
	q.grantAtCheck, q.checkEvery = latest, min(q.checkEvery+soonestCheck, rarestCheck)
	if q.checked >= len(lingering) {
		q.checked = 0
	}
	lingering = lingering[q.checked:min(q.checked+mostChecked, len(lingering))]
	q.checked += len(lingering)
	return lingering
}

func (q *queue) wait(ctx workflow.Context, now time.Time) error {
	q.opening.Set(ctx, q.table.Opens(now))
	var check time.Time
	if q.table.Busy() {
		check = now.Add(soonestCheck + q.checkEvery)
	}
	q.check.Set(ctx, check)
	return workflow.Await(ctx, func() bool { return await.Signalled(ctx, job.NoticeSignal) || q.opening.Rung() || q.check.Rung() })
}

// Page keeps its input, a stretch of a queue's backlog, until the queue has read it back.
func Page(ctx workflow.Context, _ job.Payload) error {
	workflow.GetSignalChannel(ctx, job.DiscardSignal).Receive(ctx, nil)
	return nil
}
