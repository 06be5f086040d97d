package starter

import (
	"context"
)

func (s *Starter) syncSchedules(context.Context) error { return nil } // TODO
