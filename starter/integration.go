package starter

import (
	"context"
	"time"

	"github.com/undercover/undercover/internal/job"
)

// IntegrationRun is how a job's integration stands.
type IntegrationRun struct {
	// Name is the integration's. For a job that runs several, it is the latest, and the counts are of all.
	Name string `json:"name"`
	// Status is the job's while the integration is under way, and then done.
	Status Status `json:"status"`
	// Succeeded includes the Corrected records: those that failed, were requeued and got through.
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Corrected int `json:"corrected"`
	// File is the one that an export writes.
	File     string       `json:"file,omitzero"`
	Started  time.Time    `json:"started"`
	Duration job.Duration `json:"duration"`
}

func (s *Starter) integrationRun(context.Context, *job.Run, *job.Job) (*IntegrationRun, error) {
	return nil, nil
}

func (s *Starter) restartIntegration(*job.Run, *job.Job, *job.Control, JSON) error { return nil }
