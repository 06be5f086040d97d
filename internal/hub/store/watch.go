package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// watch follows one workflow's history for everyone who waits on its jobs.
type watch struct {
	watchers int // guarded by the Store's mutex
	stop     context.CancelFunc

	mu      sync.Mutex
	record  Record
	changed chan struct{}
	ended   bool
	err     error
}

// Await returns a job's state once it satisfies enough, or its workflow ends. If ctx ends first,
// it returns the latest state that it saw, which may be empty, and ctx's error.
func (s *Store) Await(ctx context.Context, id string, enough func(*job.State) bool) (job.State, error) {
	state, err := s.awaitIn(ctx, job.Home(id), id, enough)
	if job.IsMember(id) && (state.Moved || NotFound(err)) {
		return s.awaitIn(ctx, id, id, enough)
	}
	if NotFound(err) {
		if shared, err := s.sharedID(ctx, id); err == nil {
			return s.Await(ctx, shared, enough)
		}
	}
	return state, err
}

// AwaitMove returns once a job has left its shared workflow, or has got past what it was to leave for.
func (s *Store) AwaitMove(ctx context.Context, j *job.Job) error {
	_, err := s.awaitIn(ctx, job.Home(j.ID), j.ID, func(now *job.State) bool { return now.Seq > j.State.Seq && !now.Status.Allows(job.Move) })
	return err
}

func (s *Store) awaitIn(ctx context.Context, workflow, id string, enough func(*job.State) bool) (job.State, error) {
	w := s.join(ctx, workflow)
	defer s.part(workflow, w)
	for {
		w.mu.Lock()
		var state job.State
		if w.record.Run != nil {
			if j := w.record.Run.Find(id); j != nil {
				state = j.State
			}
		}
		changed, ended, err := w.changed, w.ended, w.err
		w.mu.Unlock()
		if state.Moved || enough(&state) {
			return state, nil
		}
		if ended {
			return state, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

func (s *Store) join(ctx context.Context, workflow string) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[workflow]
	if w == nil {
		w = &watch{changed: make(chan struct{})}
		ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
		if s.watches == nil {
			s.watches = map[string]*watch{}
		}
		s.watches[workflow] = w
		go s.follow(ctx, workflow, w)
	}
	w.watchers++
	return w
}

func (s *Store) part(workflow string, w *watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.watchers--
	if w.watchers == 0 {
		w.stop()
		delete(s.watches, workflow)
	}
}

// follow reads a workflow's history until the workflow has ended or nobody watches. It begins again
// after a failure, as the server refuses the odd long poll of a busy workflow, and may be restarting.
func (s *Store) follow(ctx context.Context, workflow string, w *watch) {
	var err error
	for pause := time.Duration(0); ctx.Err() == nil; {
		err = s.followRun(ctx, workflow, w)
		if err == nil && w.record.Closed || NotFound(err) || errors.Is(err, ErrNoJob) {
			break
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		pause = min(2*pause+time.Millisecond, time.Second)
	}
	w.publish(func() { w.ended, w.err = true, err })
}

// followRun publishes a page at a time, so that nobody takes an old state, such as broken before a
// requeue, for the present one.
func (s *Store) followRun(ctx context.Context, workflow string, w *watch) error {
	for page, err := range s.pages(ctx, workflow, true) {
		w.publish(func() {
			for ; err == nil && len(page) > 0; page = page[1:] {
				err = w.record.add(s, page[0])
			}
			if err == nil && w.record.reader != nil {
				err = w.record.refresh(nil)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *watch) publish(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	close(w.changed)
	w.changed = make(chan struct{})
}
