package activities

import (
	"context"
	"math/rand/v2"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/load"
)

// smallTurn is the size of data that the worker's slots bound well enough.
const smallTurn = 16 << 10

// carried is the data of the activities in this process, whether their jobs run or wait for room.
var carried load.Gauge

// carry reports whether the process has room for the turn's data. It hasn't only when it meets a
// backlog that was accepted elsewhere, or while a queue was closed.
func (t *turn) carry() (release func(), ok bool) {
	size := 0
	for _, line := range t.Lines {
		size += sizeOf(line)
	}
	if size <= smallTurn {
		return func() {}, true
	}
	if carried.Full(t.Spec.Agent) != nil {
		return nil, false
	}
	return carried.Hold(t.Spec.Agent, 0, size), true
}

// errNoRoom leaves a turn on disk for a while longer. It uses up none of a step's attempts.
func errNoRoom(ctx context.Context) error {
	longest := min(time.Duration(activity.GetInfo(ctx).Attempt)*time.Second, 30*time.Second)
	return temporal.NewApplicationErrorWithOptions("the worker has no room for the jobs yet", "NoRoom", temporal.ApplicationErrorOptions{
		NextRetryDelay: 100*time.Millisecond + rand.N(longest), Category: temporal.ApplicationErrorCategoryBenign,
	})
}

// hold counts a line against the process's memory. Those of a shared workflow wait for room, as one
// request may have brought a hundred thousand.
func (t *turn) hold(ctx context.Context, line []*job.Job) (release func(), err error) {
	if t.Shared {
		return t.Load.Admit(ctx, t.Spec.Agent, 1, sizeOf(line))
	}
	return t.Load.Hold(t.Spec.Agent, 1, sizeOf(line)), nil
}

func sizeOf(line []*job.Job) (size int) {
	for _, j := range line {
		size += j.Size()
	}
	return size
}
