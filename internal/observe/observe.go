package observe

import (
	"context"
	"net/http"

	"github.com/undercover/undercover/internal/job"
)

// Accepted counts a job that was stored.
func Accepted(*job.Spec, *job.Job) {} // TODO

// Advancing is called as a job's steps begin to run, and end when they pause or the job has stopped.
func Advancing(ctx context.Context, _ *job.Spec, _ *job.Job) (_ context.Context, end func()) {
	return ctx, func() {}
}

// Calling is called around one attempt of a call.
func Calling(ctx context.Context, _ string) (_ context.Context, end func(error)) {
	return ctx, func(error) {}
}

// Inject adds the trace context to an outbound request.
func Inject(context.Context, http.Header) {}
