package engine

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/undercover/undercover/internal/core/job"
)

// everyTick makes a backfill or a trigger of one of the hub's schedules run all that it names.
// Temporal's command asks for the policy Skip unless told otherwise, which drops nine ticks of a
// backfill in ten. A tick only queues a job, so there is no overlap for a policy to prevent.
func everyTick(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	change, isPatch := request.(*workflowservice.PatchScheduleRequest)
	if !isPatch || change.GetPatch().GetTriggerImmediately() == nil && len(change.GetPatch().GetBackfillRequest()) == 0 {
		return next(ctx, request)
	}
	found, err := info.Server.(workflowservice.WorkflowServiceServer).DescribeSchedule(ctx,
		&workflowservice.DescribeScheduleRequest{Namespace: change.GetNamespace(), ScheduleId: change.GetScheduleId()})
	if err != nil {
		return nil, err
	}
	if found.GetSchedule().GetAction().GetStartWorkflow().GetWorkflowType().GetName() == job.TickWorkflow {
		if trigger := change.GetPatch().GetTriggerImmediately(); trigger != nil {
			trigger.OverlapPolicy = enumspb.SCHEDULE_OVERLAP_POLICY_ALLOW_ALL
		}
		for _, backfill := range change.GetPatch().GetBackfillRequest() {
			backfill.OverlapPolicy = enumspb.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL // which also keeps the ticks in order
		}
	}
	return next(ctx, request)
}
