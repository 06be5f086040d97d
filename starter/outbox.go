package starter

import (
	"github.com/undercover/undercover/internal/job"
)

func (s *Starter) restartCall(*job.Run, *job.Job, *job.Control, JSON) error { return nil } // TODO
