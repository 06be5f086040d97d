package admin

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// IntegrationRun is how a job's integration stands.
type IntegrationRun struct {
	// Name is the integration's. For a job that runs several, it is the latest, and the counts are of all.
	Name string `json:"name"`
	// Status is the job's while the integration is under way, and then done.
	Status job.Status `json:"status"`
	// Succeeded includes the Corrected records: those that failed, were requeued and got through.
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Corrected int `json:"corrected"`
	// File is the one that an export writes.
	File     string       `json:"file,omitzero"`
	Started  time.Time    `json:"started"`
	Duration job.Duration `json:"duration"`
}

func (ad *Admin) integrationRun(ctx context.Context, run *job.Run, j *job.Job) (*IntegrationRun, error) {
	totals, state := j.State.Integrated, &j.State
	switch {
	case run.Spec.Integration != "" && j.Key == job.FailedRecordKey, totals == nil && run.Spec.Integration == "":
		return nil, nil
	case totals == nil:
		return &IntegrationRun{Name: run.Spec.Integration, Status: state.Status, Started: j.Event.Time}, nil
	}
	view := &IntegrationRun{Name: totals.Name, Status: job.Done, File: totals.File, Started: totals.Started}
	until := totals.Updated
	if state.Lead().Integration != nil {
		view.Status = state.Status
		if !state.Status.Stopped() {
			until = job.Now()
		}
	} else if !totals.Done {
		view.Status = job.Broken // and on_error let the job go on
	}
	view.Duration = job.Duration(until.Sub(totals.Started).Round(time.Millisecond))
	var err error
	if totals.Failed > 0 {
		view.Corrected, err = ad.Count(ctx, Filter{Status: job.Done, Parent: j.ID, Key: job.FailedRecordKey, Since: totals.Started})
	}
	view.Corrected = min(view.Corrected, totals.Failed)
	view.Succeeded = totals.Succeeded + view.Corrected
	view.Failed = totals.Failed - view.Corrected
	return view, err
}

// correct returns a job's output with today's counts, if that is the result of a run that no agent started.
func (r *IntegrationRun) correct(run *job.Run, output value.Doc) value.Doc {
	if r == nil || r.Corrected == 0 || run.Spec.Integration == "" || output == nil {
		return output
	}
	result := output.Value().(*value.Object)
	result.Set("succeeded", r.Succeeded)
	result.Set("failed", r.Failed)
	return value.Store(result)
}
