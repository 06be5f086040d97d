package starter

import (
	"context"
)

type schedules struct{}

func (s *Starter) syncSchedules(context.Context) error { return nil } // TODO

func (s *Starter) keepSchedules(context.Context) {}
