package starter

import (
	"context"

	"github.com/undercover/undercover/internal/job"
)

// IntegrationRun is how a job's integration stands.
type IntegrationRun struct{} // TODO

func (s *Starter) integrationRun(context.Context, *job.Run, *job.Job) (*IntegrationRun, error) {
	return nil, nil
}

func (s *Starter) restartIntegration(*job.Run, *job.Job, *job.Control, JSON) error { return nil }
