package transfer

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

const (
	// idleTime is how long a source stays open for the next slice.
	idleTime = 15 * time.Second
	// retryTime is that for a source which may not be the same if it is opened again, while its
	// run waits for a receiver. It is above the longest wait of the default retry policy.
	retryTime = 6 * time.Minute
)

// Runner runs slices, and keeps their sources open in between. The zero Runner is ready for use.
type Runner struct {
	mu   sync.Mutex
	idle map[string]*source
	// fixedLength lets a test cut a small run into many slices.
	fixedLength time.Duration
}

// take returns a run's open source, if it stands at the checkpoint.
func (r *Runner) take(key string, at *job.Checkpoint) *source {
	s := r.remove(key, nil)
	if s == nil {
		return nil
	}
	if p := at.Position; bytes.Equal(s.position.After, p.After) && s.position.Skip == p.Skip && s.position.Digest == p.Digest {
		return s
	}
	s.close()
	return nil
}

// remove takes out a run's source: any, or only a certain one.
func (r *Runner) remove(key string, only *source) *source {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.idle[key]
	if s == nil || only != nil && s != only {
		return nil
	}
	delete(r.idle, key)
	s.expiry.Stop()
	return s
}

// keep holds a source after a slice that ended with err, if the next can use it.
func (r *Runner) keep(key string, s *source, err error) {
	idle := idleTime
	_, retrying := errors.AsType[*interp.Transient](err)
	if retrying && s.key < 0 {
		idle = retryTime
	}
	goesOn := err == nil && !s.drained
	triesAgain := s.pending && (err == nil || retrying)
	if !goesOn && !triesAgain || s.ctx.Err() != nil {
		s.close()
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle[key] != nil { // another attempt of the run was first
		go s.close()
		return
	}
	if r.idle == nil {
		r.idle = map[string]*source{}
	}
	r.idle[key] = s
	s.expiry = time.AfterFunc(idle, func() {
		if r.remove(key, s) != nil {
			s.close()
		}
	})
}

// Close closes the idle sources.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.idle {
		s.expiry.Stop()
		s.close()
	}
	clear(r.idle)
}
