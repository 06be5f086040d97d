package interp

import (
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/job"
)

func (m *Machine) amqpCall(*config.Step) (*job.AMQPCall, error) { return nil, nil } // TODO
