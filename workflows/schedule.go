package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/job"
)

// Tick is what a schedule starts.
func Tick(workflow.Context, job.Payload) error { return nil } // TODO
