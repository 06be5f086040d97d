package admin

import (
	"context"
	"errors"
	"time"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/hub/store"
)

// JobSummary is a job as it is listed.
type JobSummary struct {
	ID         string       `json:"id"`
	Agent      string       `json:"agent,omitzero"`
	Connector  string       `json:"connector,omitzero"`
	Queue      string       `json:"queue"`
	Status     job.Status   `json:"status"`
	Key        string       `json:"key,omitzero"`
	Parent     string       `json:"parent,omitzero"`
	Accepted   time.Time    `json:"accepted"`
	Ended      time.Time    `json:"ended,omitzero"`
	Error      *job.Failure `json:"error"`
	WorkflowID string       `json:"workflow_id"`
}

// Job is all that is known of a job.
type Job struct {
	JobSummary
	Caller string    `json:"caller,omitzero"`
	Input  value.Doc `json:"input"`
	Output value.Doc `json:"output"`
	// Steps ends with the one that the job is at, if it hasn't ended.
	Steps []job.StepRecord `json:"steps"`
	// Attempts is those of the step that failed or is failing, or else the most that any step took.
	Attempts    int             `json:"attempts"`
	NextAttempt *time.Time      `json:"next_attempt"`
	Reply       *job.Reply      `json:"reply,omitzero"`
	Integration *IntegrationRun `json:"integration,omitzero"`
	RunID       string          `json:"run_id"`
}

// Job returns one job.
func (ad *Admin) Job(ctx context.Context, id string) (*Job, error) {
	record, j, err := ad.find(ctx, id)
	if err != nil {
		return nil, err
	}
	state := &j.State
	view := &Job{
		JobSummary: summarize(record.Run, j), Caller: j.Event.Caller, RunID: record.RunID,
		Input: value.Store(interp.Input(j)), Output: state.Output, Steps: state.Steps, Reply: state.Reply,
	}
	for _, step := range state.Steps {
		view.Attempts = max(view.Attempts, step.Attempts)
	}
	current := job.StepRecord{Step: state.Lead().Next, Status: job.StepStatus(state.Status), Attempts: state.Lead().Tries.Count, Failures: state.Lead().Tries.Failures}
	if trouble := record.Trouble; trouble != nil && state.Status == job.Waiting {
		current.Attempts, current.Failures = trouble.Number, []job.Attempt{*trouble}
	}
	if current.Attempts > 0 {
		view.Attempts = current.Attempts
	}
	if current.Attempts > 0 || !state.Status.Ended() && state.Status != job.Queued {
		view.Steps = append(view.Steps, current)
	}
	if state.Status == job.Retrying && !state.Lead().Tries.Next.IsZero() {
		view.NextAttempt = &state.Lead().Tries.Next
	}
	if view.Error == nil {
		if view.Error, err = ad.unpolled(ctx, state); err != nil {
			return nil, err
		}
	}
	view.Integration, err = ad.integrationRun(ctx, record.Run, j)
	view.Output = view.Integration.correct(record.Run, view.Output)
	return view, err
}

func (ad *Admin) find(ctx context.Context, id string) (*store.Record, *job.Job, error) {
	if id != job.Keyword(id) || id == "" {
		return nil, nil, refusal.New(refusal.NotFound, "%q isn't a job's id.", id)
	}
	record, j, err := ad.store.Find(ctx, id)
	if errors.Is(err, store.ErrNoJob) {
		err = refusal.New(refusal.NotFound, "There is no job %q. Jobs are kept for a time after they end, 7 days by default.", id)
	}
	return record, j, err
}

func summarize(run *job.Run, j *job.Job) JobSummary {
	return JobSummary{
		ID: j.ID, Agent: run.Spec.Agent, Connector: run.Spec.Connector, Queue: run.Spec.Queue, Status: j.State.Status,
		Key: j.Key, Parent: j.Parent, Accepted: j.Event.Time, Ended: j.State.Ended, Error: j.State.Failure(), WorkflowID: run.WorkflowID(),
	}
}
