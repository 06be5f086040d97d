package store

import (
	"context"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// pollLength is a little more than the minute after which an idle worker polls again.
const pollLength = 80 * time.Second

// Polled reports whether a worker has asked a task queue for tasks of a type lately, and about how many of those wait.
func (s *Store) Polled(ctx context.Context, taskQueue string, kind enumspb.TaskQueueType) (polled bool, waiting int, err error) {
	description, err := s.Client.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: s.Namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: taskQueue}, TaskQueueType: kind, ReportStats: true,
	})
	alive := func(p *taskqueuepb.PollerInfo) bool { return time.Since(p.GetLastAccessTime().AsTime()) < pollLength }
	return slices.ContainsFunc(description.GetPollers(), alive), int(description.GetStats().GetApproximateBacklogCount()), err
}
