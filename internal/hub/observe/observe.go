// Package observe records what this process does: as Prometheus metrics, as OpenTelemetry spans,
// and as the few recent figures that the console draws.
//
// Its hooks run for every job, so they only count unless a span is being recorded. Spans go to
// OpenTelemetry's global provider, which drops them until a program sets one.
package observe

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

// Accepted counts a job that was stored. A failed record or an unreadable message begins broken.
func Accepted(spec *job.Spec, j *job.Job) {
	accepted.WithLabelValues(jobLabels(spec)...).Inc()
	recent.add(time.Now(), Tally{Accepted: 1})
	if j.State.Status == job.Broken {
		count(spec, j)
	}
}

// advance is what the calls of one stretch of steps leave for its end.
type advance struct {
	failed atomic.Pointer[connector]
}

type advanceKey struct{}

// Advancing is called as a job's steps begin to run, and end when they pause or the job has stopped.
func Advancing(ctx context.Context, spec *job.Spec, j *job.Job) (_ context.Context, end func()) {
	ctx, span := startSpan(continued(ctx, j), consumer, "job", cmp.Or(spec.Agent, spec.Integration, spec.Connector))
	a := &advance{}
	return context.WithValue(ctx, advanceKey{}, a), func() {
		if ctx.Err() == nil { // otherwise the state is thrown away, and the steps run again
			count(spec, j)
			a.blame(j)
		}
		if span.IsRecording() {
			describe(span, spec, j)
		}
		span.End()
	}
}

func count(spec *job.Spec, j *job.Job) {
	switch j.State.Status {
	case job.Done:
		now, labels := time.Now(), jobLabels(spec)
		done.WithLabelValues(labels...).Inc()
		jobSeconds.WithLabelValues(spec.Queue).Observe(now.Sub(j.Event.Time).Seconds())
		recent.add(now, Tally{Done: 1})
	case job.Broken:
		broken.WithLabelValues(jobLabels(spec)...).Inc()
		recent.add(time.Now(), Tally{Broken: 1})
	case job.Retrying:
		retries.WithLabelValues(jobLabels(spec)...).Inc()
		recent.add(time.Now(), Tally{Retries: 1})
	default:
	}
}

// blame gives a connector that failed the job's error. A call's own error may still hold secrets.
func (a *advance) blame(j *job.Job) {
	if c := a.failed.Load(); c != nil && j.State.Failure() != nil {
		c.explain(j.ID, j.State.Failure().Message)
	}
}

func describe(span trace.Span, spec *job.Spec, j *job.Job) {
	span.SetAttributes(
		attribute.String("undercover.job.id", j.ID),
		attribute.String("undercover.job.status", string(j.State.Status)),
		attribute.String("undercover.queue", spec.Queue),
	)
	if failure := j.State.Failure(); failure != nil {
		span.SetAttributes(attribute.String("undercover.step", failure.Step))
		span.SetStatus(codes.Error, failure.Message)
	}
}

// Outcome says how one attempt of a call ended.
type Outcome string

// The outcomes.
const (
	OK      Outcome = "ok"
	Failed  Outcome = "failed"  // in a way that is retried
	Refused Outcome = "refused" // in a way that isn't
)

func outcomeOf(err error) Outcome {
	if err == nil {
		return OK
	} else if _, transient := errors.AsType[*interp.Transient](err); transient {
		return Failed
	}
	return Refused
}

// Calling is called around one attempt of a call. It never records the error's text.
func Calling(ctx context.Context, name string) (_ context.Context, end func(error)) {
	began := time.Now()
	ctx, span := startSpan(ctx, client, "call", name)
	return ctx, func(err error) {
		defer span.End()
		if errors.Is(ctx.Err(), context.Canceled) && err != nil {
			return // the hub broke it off, which says nothing of the connector
		}
		now, outcome, c := time.Now(), outcomeOf(err), connectorNamed(name)
		callSeconds.WithLabelValues(name, string(outcome)).Observe(now.Sub(began).Seconds())
		c.note(now, now.Sub(began), outcome)
		if a, ok := ctx.Value(advanceKey{}).(*advance); ok && err != nil {
			a.failed.Store(c)
		} else if ok {
			a.failed.Store(nil)
		}
		if span.IsRecording() {
			describeCall(span, name, outcome, err)
		}
	}
}

func describeCall(span trace.Span, name string, outcome Outcome, err error) {
	span.SetAttributes(attribute.String("undercover.connector", name), attribute.String("undercover.outcome", string(outcome)))
	if failure, ok := errors.AsType[*job.Failure](err); ok && failure.Status != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", failure.Status))
	}
	if err != nil {
		span.SetStatus(codes.Error, "")
	}
}
