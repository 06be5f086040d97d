package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

const (
	sliceTime = 500 * time.Millisecond
	// A batch has from leastBatch records, at the start, to mostBatch, and about batchBytes at most.
	leastBatch, mostBatch = 100, 10_000
	batchBytes            = 2 << 20
	// A run stops if manyFailures records have failed and they are nine in ten, or if mostFailures have.
	manyFailures, mostFailures = 100, 10_000
)

// World is what a run needs of the hub.
type World interface {
	// Database returns a connector's database, which is good until the slice ends.
	Database(connector string) (*database.DB, error)
	Call(ctx context.Context, call job.Call) (any, error)
	// Park makes a broken job of each record. The same record again makes no second.
	Park(ctx context.Context, failed []job.FailedRecord) error
}

// target is where records go, for the length of one slice.
type target interface {
	// fields returns the names that it takes, if it knows.
	fields() []string
	// expect fails if it can't take records with these fields, which all will have.
	expect(fields *records.Fields) error
	// write sets err on the items that it refuses. Its own error is about them all.
	write(ctx context.Context, items []item) error
	// commit makes what was written last, and adds to the checkpoint what it needs to go on.
	commit(ctx context.Context, at *job.Checkpoint) error
	// finish follows the last commit's checkpoint, and may be repeated.
	finish(ctx context.Context) error
	close()
}

// item is one record on its way.
type item struct {
	// number counts the run's records from 1.
	number int
	source *records.Record
	mapped records.Record
	err    error
}

// slice is one slice of a run.
type slice struct {
	*interp.Transfer
	world  World
	dir    string
	target target
	source *source
	// at is the checkpoint that a commit would make.
	at job.Checkpoint
	// lastFailure is for the message if the run stops.
	lastFailure string
}

var (
	// errLost means that the checkpoint no longer fits the source or the target.
	errLost = errors.New("the records before the checkpoint have changed since the run was interrupted, and beginning again would deliver some twice; " +
		"restart the job if that is harmless. A query that has a `key` and no other order goes on whatever changes")
	// errAhead means that the target had a later checkpoint than the job, which now has it too.
	errAhead = errors.New("ahead")
)

// Run runs one slice. Files are relative to dir.
func (r *Runner) Run(ctx context.Context, world World, t *interp.Transfer, dir string) error {
	s := &slice{Transfer: t, world: world, dir: dir, at: t.State.Checkpoint}
	err := s.run(ctx, r)
	switch {
	case errors.Is(err, errAhead):
	case errors.Is(err, errLost) && (t.To.File != nil || len(t.To.Key) > 0):
		t.State.Checkpoint, t.State.Excused = job.Checkpoint{}, job.Counts{}
		t.State.Restarts++
	default:
		return err
	}
	return nil
}

func (s *slice) run(ctx context.Context, r *Runner) (err error) {
	s.target, err = s.openTarget(ctx)
	if err != nil {
		return err
	}
	defer s.target.close()
	if s.at.Drained {
		err = s.target.finish(ctx)
		s.State.Done = err == nil
		return err
	}
	began := time.Now()
	s.source = r.take(s.Key, &s.at)
	if s.source == nil {
		s.source, err = s.openSource(ctx)
		if err != nil {
			return err
		}
	}
	defer func() { r.keep(s.Key, s.source, err) }()
	stop := s.source.closeWith(ctx)
	defer stop()
	if err := s.target.expect(s.source.mapper.known); err != nil {
		return err
	}
	// So that a run which must often open its source, or begin again, still gets to its end.
	length := max(sliceTime<<min(s.State.Restarts, 16), 4*time.Since(began))
	return s.move(ctx, time.Now().Add(cmp.Or(r.fixedLength, length)))
}

func (s *slice) openTarget(ctx context.Context) (target, error) {
	switch {
	case s.To.File != nil:
		return s.openFile()
	case s.To.Table != "":
		return s.openTable(ctx)
	}
	return s.openHTTP(ctx)
}

// move writes batches until the time is up, and commits them. A request is a slice by itself.
func (s *slice) move(ctx context.Context, until time.Time) error {
	for {
		if err := s.batch(ctx); err != nil {
			return err
		}
		if s.at.Drained || s.To.Batch > 0 || s.hopeless() || !time.Now().Before(until) {
			break
		}
	}
	if err := s.target.commit(ctx, &s.at); err != nil {
		return err
	}
	s.State.Checkpoint = s.at
	if !s.hopeless() {
		return nil
	}
	since := s.sinceExcused()
	s.State.Excused = s.at.Counts
	return fmt.Errorf("the run stopped early, as %d of %d records failed; requeue it to go on with the rest. The last was %s",
		since.Failed, since.Total(), s.lastFailure)
}

func (s *slice) sinceExcused() job.Counts {
	return job.Counts{Succeeded: s.at.Succeeded - s.State.Excused.Succeeded, Failed: s.at.Failed - s.State.Excused.Failed}
}

func (s *slice) hopeless() bool {
	since := s.sinceExcused()
	return since.Failed >= manyFailures && since.Failed*10 >= since.Total()*9 || since.Failed >= mostFailures
}

func (s *slice) batch(ctx context.Context) error {
	size := s.To.Batch
	if size == 0 {
		size = min(max(s.sinceExcused().Succeeded, leastBatch), mostBatch)
	}
	read, err := s.source.read(size, s.To.Batch > 0)
	if err != nil {
		return err
	}
	items := s.source.mapper.apply(read, s.at.Total()+1)
	if err := s.target.write(ctx, items); err != nil {
		return err
	}
	if s.Origin != nil && items[0].err != nil {
		return items[0].err
	}
	failed := s.failures(items)
	if err := s.world.Park(ctx, failed); err != nil {
		return err
	}
	s.at.Succeeded += len(items) - len(failed)
	s.at.Failed += len(failed)
	s.at.Position, s.at.Drained = s.source.advance()
	return nil
}

func (s *slice) failures(items []item) (failed []job.FailedRecord) {
	for i := range items {
		it := &items[i]
		if it.err == nil {
			continue
		}
		failure, place := s.Describe(it.err), fmt.Sprint("record ", it.number)
		if it.source.Line > 0 {
			place = fmt.Sprint("line ", it.source.Line)
		}
		failure.Message = place + ": " + failure.Message
		s.lastFailure = failure.Message
		failed = append(failed, job.FailedRecord{
			Origin: job.RecordOrigin{Run: s.Job.ID, Number: it.number, Line: it.source.Line, Input: s.CarriedInput(), Doubtful: s.source.mapper.notation.Doubtful},
			Record: value.Store(it.source.Object()), Failure: failure,
		})
	}
	return failed
}

func (s *slice) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}
