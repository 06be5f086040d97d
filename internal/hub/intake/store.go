package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
)

const (
	startsAtOnce    = 8
	startsPerTicket = 128
	ticketsAtOnce   = 2000
)

// group is the items of one workflow.
type group struct {
	items []*item
	size  int
	// first is the index of its first item in the request.
	first int
	// number counts an agent's groups in a request with a batch key, and batch is the same for all of those.
	number int
	batch  string
	// joinable makes its workflow a shared one even if it has one job, for later jobs of its queue to join.
	joinable bool
	// fresh is set once this request has started the workflow, and found once an earlier one is known to have.
	fresh, found bool
}

// put starts the items' workflows and then gets them their places in their queues, in order.
// It finishes even if the sender has gone, as a job without its place would start late.
func (in *Intake) put(ctx context.Context, items []*item, share bool) error {
	ctx = context.WithoutCancel(ctx)
	items, settle := distinct(items)
	defer settle()
	groups := grouped(items, share)
	if err := in.claimBatch(ctx, groups); err != nil {
		return err
	}
	// A part at a time: a job that waits long for its ticket sends one itself, out of order.
	for begun, placed := 0, 0; begun < len(groups); {
		part, ready := groups[begun:min(begun+startsPerTicket, len(groups))], len(items)
		begun += len(part)
		if begun < len(groups) {
			ready = groups[begun].first
		}
		err := in.startAll(ctx, part)
		if err == nil {
			err = in.enqueue(ctx, items[placed:ready])
		}
		if err != nil {
			in.withdraw(ctx, groups)
			return err
		}
		placed = ready
	}
	in.announce(ctx, items)
	return nil
}

// grouped puts items into workflows. A batch with a key is always cut the same way, so that sending
// it again makes the same ids.
func grouped(items []*item, share bool) (groups []*group) {
	open, numbered := map[batchKey]*group{}, map[string]int{}
	for i, it := range items {
		key, size, most := keyOf(it), it.size, job.SharedBytes
		if it.inBatch {
			// A retry may have other headers. They are the same on each line, so they compress away.
			size = (&job.Job{Event: job.Event{Raw: it.job.Event.Raw, Body: it.job.Event.Body}, Input: it.job.Input}).Size()
			most = job.BatchBytes
		}
		g := open[key]
		shares := !it.alone && (it.inBatch || share)
		if !shares || g == nil || g.items[0].inBatch != it.inBatch || len(g.items) == job.SharedJobs || g.size+size > it.spec.Limit.Scale(most) {
			g = &group{first: i, number: numbered[it.spec.Agent], joinable: shares && !it.inBatch && it.spec.Ticketed}
			groups = append(groups, g)
			if it.inBatch {
				numbered[it.spec.Agent]++
			}
		}
		g.items, g.size = append(g.items, it), g.size+size
		if shares {
			open[key] = g
		}
	}
	counts := map[string][]string{}
	for _, g := range groups {
		if first := g.items[0]; first.inBatch {
			counts[first.spec.Agent] = append(counts[first.spec.Agent], strconv.Itoa(len(g.items)))
		}
	}
	batches := map[string]string{}
	for agent, list := range counts {
		batches[agent] = job.Digest(list...)
	}
	for _, g := range groups {
		if first := g.items[0]; first.inBatch {
			g.batch = batches[first.spec.Agent]
		}
	}
	return groups
}

// claimBatch refuses a batch whose key was used for other events, before any of it has started. Each
// agent's first workflow decides, so those are all looked at, and then started before the rest.
func (in *Intake) claimBatch(ctx context.Context, groups []*group) error {
	if len(groups) == 1 {
		return nil
	}
	firsts := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.batch == "" || g.number > 0 })
	for _, g := range firsts {
		if err := in.duplicate(ctx, g, g.run(g.items)); err != nil && !errors.Is(err, store.ErrNoJob) {
			return err
		}
	}
	for _, g := range firsts {
		if err := in.start(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

// run names the jobs of some of a group's items, and returns their workflow's input.
func (g *group) run(items []*item) *job.Run {
	first := items[0]
	shared := len(items) > 1 || g.joinable
	var id string
	switch {
	case first.inBatch:
		id = job.KeyedID(first.spec.Owner(), "batch/"+strconv.Itoa(g.number)+"/"+first.scope, first.job.Key)
	case first.claim != nil && !shared:
		id = first.claim.Name
	default:
		id = job.NewID(first.spec.Owner(), first.job.Event.Time)
	}
	run := &job.Run{Spec: *first.spec, Batch: g.batch, Joinable: g.joinable}
	for i, it := range items {
		it.job.ID = id
		if shared {
			it.job.ID = job.MemberID(id, i)
		}
		it.receipt.ID, run.Jobs = it.job.ID, append(run.Jobs, it.job)
	}
	return run
}

func (in *Intake) startAll(ctx context.Context, groups []*group) error {
	if len(groups) == 1 {
		return in.start(ctx, groups[0])
	}
	starts, ctx := errgroup.WithContext(ctx)
	starts.SetLimit(startsAtOnce)
	for _, g := range groups {
		starts.Go(func() error { return in.start(ctx, g) })
	}
	return starts.Wait()
}

// shares returns the slots that a group's start needs one of, if any.
func (g *group) shares() *load.Shares {
	switch first := g.items[0]; {
	case first.size >= load.LargeBytes:
		return &load.LargeStarts
	case first.job.Parent != "":
		return &load.Requests
	}
	return nil
}

func (in *Intake) start(ctx context.Context, g *group) error {
	if g.fresh || g.found {
		return nil
	}
	if shares := g.shares(); shares != nil {
		release, err := shares.Acquire(ctx, g.items[0].spec.Owner())
		if err != nil {
			return err
		}
		defer release()
	}
	ctx, cancel := context.WithTimeout(ctx, store.RequestTimeout)
	defer cancel()
	return in.claiming(ctx, g.items, func(items []*item) (err error) {
		run := g.run(items)
		if g.fresh, err = in.store.Start(ctx, run, claimsOf(items)...); g.fresh || err != nil {
			return err
		}
		return in.duplicate(ctx, g, run)
	})
}

// duplicate gives a group the jobs of the workflow that has its id. The first event decides the job, its queue and its lane.
func (in *Intake) duplicate(ctx context.Context, g *group, run *job.Run) error {
	ctx, cancel := context.WithTimeout(ctx, store.RequestTimeout)
	defer cancel()
	record, err := in.store.Read(ctx, run.WorkflowID())
	if err != nil {
		return err
	}
	for _, it := range unrepeated(g.items) {
		first := record.Run.Find(it.job.ID)
		if first == nil || len(record.Run.Jobs) != len(g.items) && it.inBatch || cmp.Or(record.Run.Batch, g.batch) != g.batch {
			return refusal.New(refusal.Conflict, "The key %q was used before, for a batch of other events.", it.job.Key)
		}
		it.repeats(&record.Run.Spec, first)
	}
	g.found = true
	return nil
}

// enqueue sends the tickets of the items that wait for a grant. That includes duplicates, as the
// process that took the first event may have died before it got this far.
func (in *Intake) enqueue(ctx context.Context, items []*item) error {
	byQueue := map[job.QueueRef][]job.Ticket{}
	for _, it := range items {
		if j := it.job; it.spec.Ticketed && j.State.Status == job.Queued && !j.State.Moved {
			queue := job.QueueRef{Hub: it.spec.Hub, Name: it.spec.Queue}
			byQueue[queue] = append(byQueue[queue], job.Ticket{Job: j.ID, Lane: j.Lane})
		}
	}
	for queue, tickets := range byQueue {
		for chunk := range slices.Chunk(tickets, ticketsAtOnce) {
			if err := Tell(ctx, in.store, queue, &job.Notice{Tickets: chunk}); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdraw removes, if Temporal lets it, the jobs of a failed request that haven't started. Their
// sender will send them again. Jobs with a key stay, for that to complete.
func (in *Intake) withdraw(ctx context.Context, groups []*group) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var err error
	for _, g := range groups {
		if first := g.items[0]; g.fresh && first.spec.Ticketed && first.job.Key == "" {
			err = errors.Join(err, in.store.Cancel(ctx, job.Home(first.job.ID)))
		}
	}
	if err != nil {
		in.logger.Warn("events that weren't acknowledged will still run", "error", err)
	}
}

// Tell sends a queue a notice for someone who is waiting, and refuses if the queue can't take it now.
func Tell(ctx context.Context, s Store, queue job.QueueRef, notice *job.Notice) error {
	ctx, cancel := context.WithTimeout(ctx, store.RequestTimeout)
	defer cancel()
	err := s.Tell(ctx, queue, notice)
	if store.SignalsFull(err) {
		return refusal.New(refusal.Overloaded, "The queue %q has as many requests waiting as it can hold while no worker runs.", queue.Name)
	}
	return err
}
