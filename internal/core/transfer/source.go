package transfer

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
)

// source reads batches, and knows the position after each.
type source struct {
	reader records.Reader
	// name begins the message of a reader's error, if that doesn't say where it arose.
	name   string
	mapper *mapper
	// key is the place of the field that orders the records, or -1.
	key int
	// ctx outlives the slice that opened it.
	ctx     context.Context
	cancel  context.CancelFunc
	release func()
	expiry  *time.Timer

	// position is before batch while that is pending, so that it can be tried again.
	position job.Position
	batch    records.Batch
	pending  bool
	// ahead is the record after the batch, unless the source is drained.
	ahead   records.Record
	drained bool
}

func (s *source) close() {
	s.release()
	s.cancel()
}

// closeWith interrupts the source if ctx ends before stop is called.
func (s *source) closeWith(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, s.cancel)
}

// step reads the record ahead.
func (s *source) step() (err error) {
	s.ahead, err = s.reader.Next()
	s.drained = err == io.EOF //nolint:errorlint // A wrapped EOF is a fault.
	switch {
	case s.drained:
		return nil
	case err != nil && s.name != "":
		return fmt.Errorf("%s can't be read: %w", s.name, err)
	}
	return err
}

// seek reads past the records that a position skips, and makes sure that they are the same.
func (s *source) seek(to job.Position) error {
	s.position = job.Position{After: to.After}
	err := s.step()
	for err == nil && !s.drained && s.position.Skip < to.Skip {
		s.skip(&s.ahead)
		err = s.step()
	}
	if err == nil && (s.position.Skip != to.Skip || s.position.Digest != to.Digest) {
		return errLost
	}
	return err
}

// digestPrime is that of FNV, and makes a digest depend on the order of the cells.
const digestPrime = 1099511628211

// skip counts a record into the position.
func (s *source) skip(r *records.Record) {
	s.position.Skip++
	for _, cell := range r.Cells {
		s.position.Digest = s.position.Digest*digestPrime + xxhash.Sum64String(cell.Text)
	}
}

// read returns the next batch, or the same again unless advance was called. Unless its size is
// exact, it takes in the rest of its last key's rows, which may come in another order next time.
func (s *source) read(size int, exact bool) ([]records.Record, error) {
	wanted := func(taken []records.Record) bool {
		return len(taken) < size || !exact && s.key >= 0 && s.sameKey(&taken[len(taken)-1], &s.ahead)
	}
	if !s.pending {
		s.batch.Reset()
		for !s.drained && wanted(s.batch.Records) && s.batch.Size < batchBytes {
			s.batch.Add(s.ahead)
			if err := s.step(); err != nil {
				return nil, err
			}
		}
	}
	s.pending = true
	return s.batch.Records, nil
}

// sameKey ignores case, as some databases do.
func (s *source) sameKey(a, b *records.Record) bool {
	return strings.EqualFold(a.Cells[s.key].Text, b.Cells[s.key].Text)
}

// advance moves past the batch.
func (s *source) advance() (_ job.Position, drained bool) {
	rest := s.batch.Records
	if last := s.lastWholeKey(); last >= 0 {
		s.position = job.Position{After: job.Marshal(rest[last].Cells[s.key])}
		rest = rest[last+1:]
	}
	for i := range rest {
		s.skip(&rest[i])
	}
	s.pending = false
	return s.position, s.drained
}

// lastWholeKey returns the place of the batch's last record that ends its key's rows, or -1.
func (s *source) lastWholeKey() int {
	if s.key < 0 || s.drained {
		return -1
	}
	next := &s.ahead
	for i := len(s.batch.Records) - 1; i >= 0; i-- {
		r := &s.batch.Records[i]
		if r.Cells[s.key].Kind != records.Null && !s.sameKey(r, next) {
			return i
		}
		next = r
	}
	return -1
}
