package intake_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
	_ "github.com/undercover/undercover/internal/kinds"
)

// memory is a Store in which a test decides when, and whether, each write ends.
type memory struct {
	intake.Store
	// before is called ahead of each write, with its name. Its error takes the write's place.
	before func(write string) error

	mu        sync.Mutex
	runs      []*job.Run
	closed    bool
	tickets   []string
	cancelled []string
}

func (m *memory) write(name string, keep func() error) error {
	if m.before != nil {
		if err := m.before(name); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return keep()
}

func (m *memory) find(id string) *job.Run {
	if i := slices.IndexFunc(m.runs, func(run *job.Run) bool { return run.WorkflowID() == id }); i >= 0 {
		return m.runs[i]
	}
	return nil
}

func (m *memory) Start(_ context.Context, run *job.Run, _ ...keys.Claim) (fresh bool, err error) {
	err = m.write("start", func() error {
		if fresh = m.find(run.WorkflowID()) == nil; fresh {
			m.runs = append(m.runs, run)
		}
		return nil
	})
	return fresh, err
}

func (m *memory) Read(_ context.Context, id string) (*store.Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if run := m.find(id); run != nil {
		return &store.Record{Run: run}, nil
	}
	return nil, store.ErrNoJob
}

func (m *memory) Join(_ context.Context, id string, jobs []*job.Job, _ ...keys.Claim) error {
	return m.write("join", func() error {
		if m.closed {
			return serviceerror.NewNotFound("the workflow has ended")
		}
		m.find(id).Join(jobs)
		return nil
	})
}

func (m *memory) Cancel(_ context.Context, id string) error {
	return m.write("cancel", func() error { m.cancelled = append(m.cancelled, id); return nil })
}

func (m *memory) Tell(_ context.Context, _ job.QueueRef, notice *job.Notice) error {
	return m.write("tell", func() error {
		for _, ticket := range notice.Tickets {
			if m.find(job.Home(ticket.Job)).Find(ticket.Job) == nil {
				return fmt.Errorf("%s has a ticket before it is stored", ticket.Job)
			}
			m.tickets = append(m.tickets, ticket.Job)
		}
		return nil
	})
}

func (*memory) Open(string, time.Duration) bool { return true }

type rig struct {
	*memory
	t      *testing.T
	intake *intake.Intake
	config *config.Config
}

// inBubble runs a test in which time passes only while everything waits.
func inBubble(t *testing.T, test func(*testing.T, rig)) {
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte("agents: {free: {output: 1}, ordered: {order_by: x, output: 1}}"), 0o600))
	cfg, err := config.Load(path)
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		m := &memory{}
		test(t, rig{m, t, intake.New(intake.Options{Config: config.NewLive(cfg), Store: m, Hub: "hub", Load: &load.Gauge{}, Logger: slog.Default()}), cfg})
		time.Sleep(time.Second) // the last batch lingers
	})
}

// submit sends so many events in one request.
func (r rig) submit(agent, key string, events int) ([]intake.Receipt, error) {
	sub := intake.Submission{Config: r.config, Agents: []*config.Agent{r.config.Agents[agent]}, Batch: events > 1}
	for range events {
		arrival, err := intake.NewArrival(wire.JSONType, []byte("{}"))
		require.NoError(r.t, err)
		sub.Arrivals = append(sub.Arrivals, arrival)
	}
	if sub.Batch {
		sub.BatchKey = key
	} else {
		sub.Arrivals[0].Key = key
	}
	return r.intake.Submit(r.t.Context(), sub)
}

func failAt(write string, nth int32) func(string) error {
	var seen atomic.Int32
	return func(name string) error {
		if name == write && seen.Add(1) == nth {
			return errors.New("the server is away")
		}
		return nil
	}
}

func ids(receipts []intake.Receipt) (all []string) {
	for _, receipt := range receipts {
		all = append(all, receipt.ID)
	}
	return all
}

func TestASenderIsAnsweredOnlyOnceItsJobHasItsPlace(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		writes := make(chan string)
		r.before = func(write string) error { writes <- write; return nil }
		var answered atomic.Bool
		go func() { _, err := r.submit("ordered", "", 1); answered.Store(err == nil) }()
		for _, want := range []string{"start", "tell"} {
			synctest.Wait()
			require.False(t, answered.Load())
			require.Equal(t, want, <-writes)
		}
		synctest.Wait()
		require.True(t, answered.Load())
	})
}

func TestTwoSendersOfOneKeyGetOneJob(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		proceed := make(chan struct{})
		r.before = func(string) error { <-proceed; return nil }
		receipts := make([][]intake.Receipt, 2)
		for i := range receipts {
			go func() { receipts[i], _ = r.submit("free", "key", 1) }()
		}
		synctest.Wait()
		close(proceed)
		synctest.Wait()
		require.Len(t, r.runs, 1)
		require.Equal(t, ids(receipts[0]), ids(receipts[1]))
		require.NotEqual(t, receipts[0][0].Duplicate, receipts[1][0].Duplicate)
	})
}

func TestSendingAKeyedBatchAgainCompletesIt(t *testing.T) {
	const events = 3*job.SharedJobs + 1
	for name, fault := range map[string]func(string) error{"first start": failAt("start", 1), "later start": failAt("start", 3), "tickets": failAt("tell", 1)} {
		inBubble(t, func(t *testing.T, r rig) {
			r.before = fault
			_, err := r.submit("ordered", "key", events)
			require.Error(t, err, name)
			receipts, err := r.submit("ordered", "key", events)
			require.NoError(t, err, name)
			require.Len(t, r.runs, 4, name)
			require.Equal(t, ids(receipts), r.tickets, name)
			require.Empty(t, r.cancelled, name)

			_, err = r.submit("ordered", "key", events+job.SharedJobs)
			require.Equal(t, refusal.Conflict, refusal.As(err).Reason, name)
			require.Len(t, r.runs, 4, name)
		})
	}
}

func TestAJobWithoutAKeyIsWithdrawnIfItGetsNoPlace(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		r.before = failAt("tell", 1)
		_, err := r.submit("ordered", "", 1)
		require.Error(t, err)
		require.Equal(t, []string{r.runs[0].WorkflowID()}, r.cancelled)
	})
}

func TestOrdinaryTrafficGetsAWorkflowForEachJob(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		for range 500 {
			_, err := r.submit("free", "", 1)
			require.NoError(t, err)
			time.Sleep(50 * time.Millisecond)
		}
		require.Len(t, r.runs, 500)
	})
}

func TestHeavyTrafficSharesWorkflows(t *testing.T) {
	for name, c := range map[string]struct {
		closed bool
		join   error
		// sizes are those of the shared workflows.
		sizes  []int
		failed int
	}{
		"later events join":                    {sizes: []int{13}},
		"the workflow has ended":               {closed: true, sizes: []int{1, 3, 4, 5}},
		"a join that failed isn't followed up": {join: errors.New("no answer"), sizes: []int{1, 4}, failed: 8},
	} {
		inBubble(t, func(t *testing.T, r rig) {
			_, err := r.submit("free", "", 125) // the allowance of ordinary traffic
			require.NoError(t, err)
			r.runs, r.closed = nil, c.closed
			proceed := make(chan struct{})
			r.before = func(write string) error {
				if write == "join" && c.join != nil {
					<-proceed
					return c.join
				} else if write == "tell" {
					<-proceed
				}
				return nil
			}
			// Each wave comes while the one before is being stored.
			var failed atomic.Int32
			for wave, senders := range []int{1, 3, 4, 5, 0} {
				for range senders {
					go func() {
						if _, err := r.submit("ordered", "", 1); err != nil {
							failed.Add(1)
						}
					}()
				}
				synctest.Wait()
				if wave > 0 {
					proceed <- struct{}{}
					time.Sleep(11 * time.Millisecond)
					synctest.Wait()
				}
			}
			var sizes []int
			for _, run := range r.runs {
				sizes = append(sizes, len(run.Jobs))
			}
			require.Equal(t, c.sizes, sizes, name)
			require.EqualValues(t, c.failed, failed.Load(), name)
			require.Len(t, r.tickets, 13-c.failed, name)
		})
	}
}

func TestSendersWhomASlowStoreHoldsBackShareWorkflows(t *testing.T) {
	for senders, share := range map[int]bool{1: false, 16: true} {
		inBubble(t, func(t *testing.T, r rig) {
			r.before = func(string) error { time.Sleep(time.Second); return nil }
			var sending sync.WaitGroup
			for range senders {
				sending.Go(func() {
					for range 20 {
						_, err := r.submit("free", "", 1)
						require.NoError(t, err)
					}
				})
			}
			sending.Wait()
			require.Equal(t, share, len(r.runs) < 10*senders, "%d senders, %d workflows", senders, len(r.runs))
		})
	}
}
