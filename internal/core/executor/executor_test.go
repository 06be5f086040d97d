package executor_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/executor"
	"github.com/undercover/undercover/internal/core/job"
)

// Each test runs in a bubble, where time passes only while everything waits.

func execute(t *testing.T, attempt executor.Attempt) map[string]job.Status {
	t.Helper()
	result, err := executor.Execute(t.Context(), attempt)
	require.NoError(t, err)
	return statuses(progressOf(result.Updates))
}

// stall makes an entry take some time.
func stall(entry string, length time.Duration) func(string) error {
	return func(now string) error {
		if now == entry {
			time.Sleep(length)
		}
		return nil
	}
}

func TestEachResultIsStoredBeforeTheNextEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{}
		require.Equal(t, map[string]job.Status{"a": job.Done, "b": job.Done}, execute(t, h.attempt("a b")))
		require.Equal(t, "a.0 checkpoint a.1 checkpoint a.2 checkpoint b.0 checkpoint b.1 checkpoint b.2", strings.Join(h.log, " "))
	})
}

func TestACrashAnywhereRepeatsOneEffectAtMost(t *testing.T) {
	for name, c := range map[string]struct {
		outcomes map[string]job.Status
		effects  string
		released map[string]job.Status
	}{
		"smooth":  {nil, "a.0 a.1 a.2 b.0 b.1 b.2 c.0 c.1 c.2", map[string]job.Status{"a": job.Done, "b": job.Done, "c": job.Done}},
		"failing": {map[string]job.Status{"b.1": job.Retrying}, "a.0 a.1 a.2 b.0 b.1", map[string]job.Status{"a": job.Done, "c": job.Queued}},
	} {
		for crashAt := range 19 {
			synctest.Test(t, func(t *testing.T) {
				h := &host{outcomes: c.outcomes}
				h.before = func(string) error {
					if len(h.log) >= crashAt {
						return errCrash
					}
					return nil
				}
				_, _ = executor.Execute(t.Context(), h.attempt("a b c")) // if it gets through, its result is lost
				h.before = nil
				again := h.attempt("a b c")
				again.Retried = true
				require.Subset(t, execute(t, again), c.released, "%s, at %d", name, crashAt)
				require.Equal(t, strings.Fields(c.effects), slices.Compact(h.effects()), "%s, at %d", name, crashAt)
				require.LessOrEqual(t, len(h.effects()), len(strings.Fields(c.effects))+1, "%s, at %d", name, crashAt)
				require.Len(t, h.moved, len(c.outcomes), "%s, at %d", name, crashAt)
			})
		}
	}
}

func TestASlowJobHoldsUpNoOtherAndKeepsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{before: stall("slow.0", time.Minute+time.Millisecond)}
		var released map[string]job.Status
		var running sync.WaitGroup
		running.Go(func() { released = execute(t, h.attempt("slow behind", "quick")) })
		time.Sleep(time.Second)
		synctest.Wait()
		require.Equal(t, map[string]job.Status{"quick": job.Done}, statuses(h.reported))

		for range 5 {
			h.takeLog()
			time.Sleep(job.LeaseTimeout / 2)
			synctest.Wait()
			require.Contains(t, h.takeLog(), "checkpoint")
		}
		running.Wait()
		// By now a removal may have come, so the workflow decides how they go on.
		require.Equal(t, job.Queued, released["behind"])
		require.NotContains(t, released, "quick")
	})
}

func TestAnAttemptThatCantCheckpointDoesNoFurtherEffect(t *testing.T) {
	for _, cause := range []error{executor.ErrLeaseLost, executor.ErrRefused} {
		synctest.Test(t, func(t *testing.T) {
			h := &host{before: func(entry string) error {
				if entry == "checkpoint" {
					return cause
				}
				return nil
			}}
			_, err := executor.Execute(t.Context(), h.attempt("a b"))
			require.ErrorIs(t, err, cause)
			require.Equal(t, []string{"a.0"}, h.log)
		})
	}
}

func TestAnAttemptThatTemporalDoesntHearFromEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{before: func(entry string) error {
			if entry == "checkpoint" {
				return errors.New("unavailable")
			}
			return stall("a.0", 2*job.LeaseTimeout)(entry)
		}}
		_, err := executor.Execute(t.Context(), h.attempt("a b"))
		require.ErrorIs(t, err, executor.ErrLeaseLost)
		require.Equal(t, []string{"a.0"}, h.log)
	})
}

func TestAPauseHoldsOnlyJobsThatHaveNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{}
		h.before = func(string) error { h.paused = true; return nil }
		require.Equal(t, map[string]job.Status{"a": job.Done, "b": job.Queued}, execute(t, h.attempt("a b")))
		require.Equal(t, map[string]job.Status{"c": job.Queued}, execute(t, h.attempt("c")))
		require.Equal(t, []string{"a.0", "a.1", "a.2"}, h.effects())
	})
}

func TestAJobThatOutgrowsItsSharedWorkflowMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{}
		attempt := h.attempt("a")
		attempt.Room = 10
		execute(t, attempt)
		require.Equal(t, []string{"a.0", "move a"}, h.log)
	})
}

func TestARetryingJobIsTriedOnlyWhenItIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{outcomes: map[string]job.Status{"a.0": job.Retrying}}
		try := func() executor.Result {
			attempt := h.attempt("a")
			attempt.Shared, attempt.Retried = false, h.checkpoint != nil
			attempt.Sequences[0][0].State = job.State{Status: job.Retrying, Strands: []job.Strand{{Status: job.Retrying}}}
			result, err := executor.Execute(t.Context(), attempt)
			require.NoError(t, err)
			return result
		}
		require.Equal(t, time.Minute, try().RetryIn)
		time.Sleep(20 * time.Second)
		require.Equal(t, 40*time.Second, try().RetryIn)
		time.Sleep(40 * time.Second)
		h.outcomes = nil
		require.Equal(t, map[string]job.Status{"a": job.Running}, statuses(progressOf(try().Updates)))
		require.Equal(t, []string{"a.0", "a.0"}, h.effects())
	})
}

func TestOnABusyHubOnlyAJobThatCantRestMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{crowded: true, outcomes: map[string]job.Status{"a.0": job.Retrying, "b.0": job.Broken, "c.0": job.Removed}}
		attempt := h.attempt("a", "b", "c", "d")
		attempt.Sequences[3][0].State.Leaving = true
		require.Subset(t, execute(t, attempt), map[string]job.Status{"a": job.Retrying, "c": job.Removed})
		require.ElementsMatch(t, []string{"b", "d"}, h.moved)
		require.NotContains(t, h.effects(), "d.0")
	})
}

func TestJobsThatAreAlmostInStepShareTheirCheckpoints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{before: func(entry string) error {
			time.Sleep(map[string]time.Duration{"a": 1, "b": 2, "c": 4}[strings.Split(entry, ".")[0]] * time.Millisecond)
			return nil
		}}
		execute(t, h.attempt("a", "b", "c"))
		require.Equal(t, "a.0 b.0 c.0 checkpoint a.1 b.1 c.1 checkpoint a.2 b.2 c.2", strings.Join(h.log, " "))
	})
}
