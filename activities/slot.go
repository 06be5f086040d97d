package activities

import (
	"context"
	"sync"

	"go.temporal.io/sdk/activity"
)

// slots has the one slot of each sync queue's task queue in this process. The SDK's own limit
// won't do: its poller would hold the slot while idle, and no activity could start eagerly.
var slots sync.Map

// takeSlot waits until nothing else runs on the activity's task queue. The Queue workflow sees to
// that across processes; this also keeps a job from overlapping one whose workflow was terminated.
func takeSlot(ctx context.Context, info activity.Info) (release func(), err error) {
	entry, _ := slots.LoadOrStore(info.Namespace+"/"+info.TaskQueue, make(chan struct{}, 1))
	slot := entry.(chan struct{})
	select {
	case slot <- struct{}{}:
		return func() { <-slot }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
