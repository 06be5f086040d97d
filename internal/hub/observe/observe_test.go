package observe

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

func TestTrafficForgetsTheDayBefore(t *testing.T) {
	var r ring
	noon := time.Date(2027, 1, 2, 12, 0, 30, 0, time.UTC)
	r.add(noon.Add(-25*time.Hour), Tally{Accepted: 100})
	r.add(noon.Add(-25*time.Hour-time.Minute), Tally{Accepted: 100})
	r.add(noon.Add(-31*time.Minute), Tally{Broken: 1})
	r.add(noon.Add(-2*time.Minute), Tally{Done: 1})
	r.add(noon.Add(-3*time.Minute), Tally{Done: 1})
	r.add(noon, Tally{Accepted: 1})

	top := noon.Truncate(time.Hour)
	require.Equal(t, []Period{
		{top.Add(-time.Hour), Tally{Broken: 1}}, {top.Add(-30 * time.Minute), Tally{Done: 2}}, {top, Tally{Accepted: 1}},
	}, r.periods(noon, 3, 30*time.Minute))
}

func TestHealthKeepsTheLatestAttemptsInOrder(t *testing.T) {
	name := job.NewID("crm", time.Now())
	require.Empty(t, HealthOf(name).Latest)
	for calls := 1; calls <= 2*keptAttempts+1; calls++ {
		connectorNamed(name).note(time.Now(), time.Duration(calls), OK)
		latest := HealthOf(name).Latest
		require.Len(t, latest, min(calls, keptAttempts))
		for i, attempt := range latest {
			require.EqualValues(t, calls-len(latest)+1+i, attempt.Took)
		}
	}
}

func TestHealthShowsTheJobsErrorAndNotTheCalls(t *testing.T) {
	name := job.NewID("crm", time.Now())
	attempt := func(err error, shown *job.Failure) Health {
		j := &job.Job{ID: "j", State: job.State{Strands: []job.Strand{{Error: shown}}}}
		ctx, end := Advancing(t.Context(), &job.Spec{}, j)
		_, called := Calling(ctx, name)
		called(err)
		end()
		return HealthOf(name)
	}
	down := attempt(&interp.Transient{Failure: job.Failure{Message: "bad password hunter2"}}, &job.Failure{Message: "bad password [hidden]"})
	require.Equal(t, "bad password [hidden]", down.Error)
	require.NotZero(t, down.FailingSince)
	require.Equal(t, down.FailingSince, attempt(&interp.Transient{}, &job.Failure{Message: "again"}).FailingSince)
	require.Zero(t, attempt(errors.New("no such customer"), &job.Failure{Message: "refused"}).FailingSince, "it answered")
	require.Equal(t, "refused", attempt(nil, &job.Failure{Message: "a later step failed"}).Error)
}

// BenchmarkHooks is all that one request with one call pays while nothing is exported.
func BenchmarkHooks(b *testing.B) {
	spec, j := &job.Spec{Agent: "orders", Queue: "async"}, &job.Job{State: job.State{Status: job.Done}}
	request, header := &http.Request{}, http.Header{}
	for b.Loop() {
		ctx, answered := Receiving(request, "/events/*message")
		TraceOf(ctx)
		Accepted(spec, j)
		answered(http.StatusAccepted)
		ctx, advanced := Advancing(b.Context(), spec, j)
		ctx, called := Calling(ctx, "crm")
		Inject(ctx, header)
		called(nil)
		advanced()
	}
}
