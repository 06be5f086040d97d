package interp

import (
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/job"
)

func (m *Machine) sqlCall(*config.Step) (*job.SQLCall, error) { return nil, nil } // TODO
