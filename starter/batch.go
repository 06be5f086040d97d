package starter

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/job"
)

// Up to this rate and burst, each job gets a workflow of its own.
const (
	ordinaryRate  = 25
	ordinaryBurst = 125
)

// batches gathers the events that arrive while a start is in flight, so that they share the next.
// There is no timer: an event never waits for others to come.
type batches struct {
	mu sync.Mutex
	// next has an entry for each kind of job with a start in flight; it is nil until someone joins.
	next map[batchKey]*batch
}

// batchKey is what the jobs of one workflow have in common.
type batchKey struct {
	agent, queue, connector string
	ticketed                bool
	plan                    *byte
}

type batch struct {
	items []*item
	done  chan struct{}
	err   error
}

func keyOf(spec *job.Spec) batchKey {
	return batchKey{spec.Agent, spec.Queue, spec.Connector, spec.Ticketed, &spec.Plan[0]}
}

// place decides which of a request's jobs share a workflow, and stores them.
func (s *Starter) place(ctx context.Context, items []*item) error {
	shareable := func(it *item) bool { return !it.alone && it.job.Key == "" && it.job.Parent == "" }
	oneEach := !slices.ContainsFunc(items[1:], func(it *item) bool { return it.spec == items[0].spec })
	if !oneEach || len(items) > 16 || !slices.ContainsFunc(items, shareable) {
		return s.store(ctx, items, !s.ordinary.AllowN(time.Now(), count(items, shareable)))
	}
	// One event, with a job for each of a few agents.
	for i, it := range items {
		var err error
		if b := s.join(ctx, it, shareable(it)); b != nil {
			<-b.done
			err = b.err
		} else {
			err = s.store(ctx, items[i:i+1], false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func count(items []*item, matches func(*item) bool) (n int) {
	for _, it := range items {
		if matches(it) {
			n++
		}
	}
	return n
}

// join adds an item to the next batch of its kind. It returns nil if the item should go by itself.
func (s *Starter) join(ctx context.Context, it *item, shareable bool) *batch {
	bs, key := &s.batches, keyOf(it.spec)
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b, inFlight := bs.next[key]
	// Events that share use up the allowance too, so that heavy traffic leaves none.
	if !shareable || s.ordinary.Allow() && !inFlight {
		return nil
	}
	if b == nil {
		b = &batch{done: make(chan struct{})}
		if bs.next == nil {
			bs.next = map[batchKey]*batch{}
		}
		bs.next[key] = b
	}
	b.items = append(b.items, it)
	if !inFlight {
		go s.flush(ctx, key)
	}
	return b
}

// flush stores batch after batch, until nobody has joined during a start.
func (s *Starter) flush(ctx context.Context, key batchKey) {
	for b := s.batches.take(key); b != nil; b = s.batches.take(key) {
		b.err = s.store(ctx, b.items, true)
		close(b.done)
	}
}

func (bs *batches) take(key batchKey) *batch {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.next[key]
	if bs.next[key] = nil; b == nil {
		delete(bs.next, key)
	}
	return b
}
