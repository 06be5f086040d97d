package intake

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
)

// Heavy traffic waits for more events to share a workflow with: for so long for each that it expects, or the least.
const (
	lingerEach  = 250 * time.Microsecond
	leastLinger = 10 * time.Millisecond
)

const slowStart = 150 * time.Millisecond

// batches gathers the events that arrive while a start is in flight, so that they share the next.
// In ordinary traffic no event waits for others to come.
type batches struct {
	// alone bounds the starts in flight of jobs that could share.
	alone *semaphore.Weighted
	// starting counts those of all jobs that get a workflow of their own.
	starting atomic.Int32

	mu sync.Mutex
	// next has an entry for each kind of job with a start in flight.
	next map[batchKey]*batch
	// lastRuns lasts from one spell of heavy traffic to the next. Only the start in flight uses an entry.
	lastRuns *lru.Cache[batchKey, *lastRun]
}

// batchKey is what the jobs of one workflow have in common.
type batchKey struct {
	agent, queue, connector string
	// parents is the workflow that the jobs' parents began in, by which a list finds them.
	parents string
	// Jobs without keys are withdrawn by workflow, and those with keys never are.
	ticketed, keyed bool
	plan            *byte
}

type batch struct {
	items []*item
	// full is closed when there are as many items as expected.
	expected int
	full     chan struct{}
	done     chan struct{}
	err      error
}

func keyOf(it *item) batchKey {
	spec := it.spec
	return batchKey{spec.Agent, spec.Queue, spec.Connector, job.Home(it.job.Parent), spec.Ticketed, it.hasOwnKey(), &spec.Plan[0]}
}

// place decides which of a request's jobs share a workflow, and stores them.
func (in *Intake) place(ctx context.Context, items []*item) error {
	shareable := func(it *item) bool { return !it.alone && !it.inBatch }
	oneEach := !slices.ContainsFunc(items[1:], func(it *item) bool { return keyOf(it) == keyOf(items[0]) })
	if !oneEach || len(items) > 16 || !slices.ContainsFunc(items, shareable) {
		return in.put(ctx, items, !in.Ordinary.AllowN(time.Now(), count(items, shareable)))
	}
	// One event, with a job for each of a few agents; or one job's calls, to a few connectors.
	for _, it := range items {
		store := in.storeShareable
		if !shareable(it) {
			store = in.storeAlone
		}
		if err := store(ctx, it); err != nil {
			return err
		}
	}
	return nil
}

// storeShareable gives a job a workflow of its own in ordinary traffic, and else a place in a batch.
// Those of a burst start a few at a time, so that the rest can still share if it turns out to be heavy.
func (in *Intake) storeShareable(ctx context.Context, it *item) error {
	if in.Ordinary.Take() && !in.batches.inFlight(it) && in.batches.alone.Acquire(ctx, 1) == nil {
		letOthersIn(func() int { return load.OrdinaryBurst - int(in.Ordinary.Tokens()) })
		if in.Ordinary.Tokens() >= 1 && !in.batches.inFlight(it) {
			defer in.batches.alone.Release(1)
			return in.storeAlone(ctx, it)
		}
		in.batches.alone.Release(1)
	}
	b := in.join(ctx, it)
	<-b.done
	return b.err
}

func (bs *batches) inFlight(it *item) bool {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	return bs.next[keyOf(it)] != nil
}

// storeAlone gives a job a workflow of its own. If that is slow while several are at it, senders are held
// below the ordinary rate by the store and not by choice, so it ends the allowance.
func (in *Intake) storeAlone(ctx context.Context, it *item) error {
	began := time.Now()
	in.batches.starting.Add(1)
	defer in.batches.starting.Add(-1)
	err := in.put(ctx, []*item{it}, false)
	if time.Since(began) > slowStart && in.batches.starting.Load() > startsAtOnce/2 {
		in.Ordinary.AllowN(time.Now(), int(in.Ordinary.Tokens()))
	}
	return err
}

func count(items []*item, matches func(*item) bool) (n int) {
	for _, it := range items {
		if matches(it) {
			n++
		}
	}
	return n
}

// join adds an item to the next batch of its kind.
func (in *Intake) join(ctx context.Context, it *item) *batch {
	bs, key := &in.batches, keyOf(it)
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b, inFlight := bs.next[key]
	if !inFlight {
		b = bs.open(key)
		go in.flush(ctx, key)
	}
	b.items = append(b.items, it)
	if len(b.items) == b.expected {
		close(b.full)
	}
	return b
}

func (bs *batches) open(key batchKey) *batch {
	if bs.next == nil {
		bs.next = map[batchKey]*batch{}
	}
	bs.next[key] = &batch{full: make(chan struct{}), done: make(chan struct{})}
	return bs.next[key]
}

// flush stores batch after batch, until nobody has joined during a start.
//
// Senders who have just had their answer are about to send again. Giving them a moment to join
// those who waited makes for few workflows, which are what costs.
func (in *Intake) flush(ctx context.Context, key batchKey) {
	last := &lastRun{}
	if earlier, known, _ := in.batches.lastRuns.PeekOrAdd(key, last); known {
		last = earlier
	}
	if key.parents != "" {
		// No sender waits for these, and the other jobs of their parents' task are about to get as far.
		load.Gather(5*time.Millisecond, 50*time.Millisecond, func() int { return job.SharedJobs - in.batches.waiting(key) })
	}
	for b := in.batches.take(key); b != nil; b = in.batches.take(key) {
		b.err = in.storeBatch(ctx, last, b.items)
		full := in.batches.expect(key, len(b.items))
		close(b.done)
		if full != nil {
			select {
			case <-full:
			case <-time.After(max(leastLinger, lingerEach*time.Duration(len(b.items)))):
			}
			if !b.items[0].spec.Sync {
				load.GiveWay()
			}
		}
	}
}

func (bs *batches) waiting(key batchKey) int {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	return len(bs.next[key].items)
}

// expect returns a channel that is closed once so many more have joined, or nil if it isn't worth waiting.
func (bs *batches) expect(key batchKey, more int) <-chan struct{} {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.next[key]
	b.expected = min(len(b.items)+more, job.SharedJobs)
	if b.expected <= max(len(b.items), 1) {
		b.expected = 0
		return nil
	}
	return b.full
}

// letOthersIn yields to the requests that are only waiting for a core, for as long as a count of them grows.
// A start hardly ever blocks, so they would else be seen one by one, each after a start.
func letOthersIn(count func() int) {
	for before := count(); before < job.SharedJobs; {
		runtime.Gosched()
		now := count()
		if now <= before {
			return
		}
		before = now
	}
}

// take closes the next batch, and returns it unless it is empty.
func (bs *batches) take(key batchKey) *batch {
	letOthersIn(func() int { return bs.waiting(key) })
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.next[key]
	if len(b.items) == 0 {
		delete(bs.next, key)
		return nil
	}
	bs.open(key)
	return b
}
