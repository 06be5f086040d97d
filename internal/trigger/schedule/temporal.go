package schedule

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	schedulepb "go.temporal.io/api/schedule/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// CatchupWindow is how late the server still starts a tick; it only counts those that are later.
// This is the least that it allows, so a tick that starts much later is part of a backfill.
const CatchupWindow = 10 * time.Second

// errForeign is the error for a schedule that has an agent's id and isn't the hub's.
var errForeign = errors.New("a schedule that the hub didn't make has this id")

// stored is an agent's schedule in Temporal.
type stored struct {
	job.Schedule
	Spec  *schedulepb.ScheduleSpec
	State *schedulepb.ScheduleState

	// Info and version are set in one that was read.
	Info    *schedulepb.ScheduleInfo
	version []byte
}

// Schedules returns the agents that have a schedule, and whether that is paused. The list follows
// changes by a moment.
func (s *Ticks) Schedules(ctx context.Context) (paused map[string]bool, err error) {
	paused = map[string]bool{}
	for request := (&workflowservice.ListSchedulesRequest{Namespace: s.Store.Namespace}); ; {
		page, err := s.Store.Client.WorkflowService().ListSchedules(ctx, request)
		for _, entry := range page.GetSchedules() {
			agent, ours := strings.CutPrefix(entry.GetScheduleId(), s.Store.Hub.ScheduleID(""))
			if ours && !strings.Contains(agent, "/") && entry.GetInfo().GetWorkflowType().GetName() == job.TickWorkflow {
				paused[agent] = entry.GetInfo().GetPaused()
			}
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.GetNextPageToken()) == 0 {
			return paused, err
		}
	}
}

// read reads an agent's schedule.
func (s *Ticks) read(ctx context.Context, agent string) (*stored, error) {
	found, err := s.Store.Client.WorkflowService().DescribeSchedule(ctx, &workflowservice.DescribeScheduleRequest{
		Namespace: s.Store.Namespace, ScheduleId: s.Store.Hub.ScheduleID(agent),
	})
	if err != nil {
		return nil, err
	}
	action := found.GetSchedule().GetAction().GetStartWorkflow()
	if action.GetWorkflowType().GetName() != job.TickWorkflow {
		return nil, fmt.Errorf("%w: %s", errForeign, s.Store.Hub.ScheduleID(agent))
	}
	schedule := &stored{Spec: found.GetSchedule().GetSpec(), State: found.GetSchedule().GetState(), Info: found.GetInfo(), version: found.GetConflictToken()}
	schedule.Schedule, _ = job.Decode[job.Schedule](s.Store.Converter, action.GetInput()) // one that a person has spoilt is written again
	return schedule, nil
}

// create makes a schedule, and reports false if its id is taken.
func (s *Ticks) create(ctx context.Context, schedule *stored) (bool, error) {
	written, err := s.writeSchedule(schedule)
	if err == nil {
		_, err = s.Store.Client.WorkflowService().CreateSchedule(ctx, &workflowservice.CreateScheduleRequest{
			Namespace: s.Store.Namespace, ScheduleId: s.Store.Hub.ScheduleID(schedule.Agent), Schedule: written, RequestId: rand.Text(),
		})
	}
	if store.AlreadyStarted(err) {
		return false, nil
	}
	return err == nil, err
}

// replace puts a schedule in the place of one that was read. If that has changed since,
// as by a pause, it does nothing and may not say so.
func (s *Ticks) replace(ctx context.Context, old, schedule *stored) error {
	written, err := s.writeSchedule(schedule)
	if err == nil {
		_, err = s.Store.Client.WorkflowService().UpdateSchedule(ctx, &workflowservice.UpdateScheduleRequest{
			Namespace: s.Store.Namespace, ScheduleId: s.Store.Hub.ScheduleID(schedule.Agent), Schedule: written, RequestId: rand.Text(), ConflictToken: old.version,
		})
	}
	return err
}

// delete removes an agent's schedule, if it has one.
func (s *Ticks) delete(ctx context.Context, agent string) error {
	_, err := s.Store.Client.WorkflowService().DeleteSchedule(ctx, &workflowservice.DeleteScheduleRequest{
		Namespace: s.Store.Namespace, ScheduleId: s.Store.Hub.ScheduleID(agent),
	})
	if store.NotFound(err) {
		return nil
	}
	return err
}

func (s *Ticks) writeSchedule(schedule *stored) (*schedulepb.Schedule, error) {
	input, err := s.Store.Converter.ToPayloads(job.Pack(schedule.Schedule))
	return &schedulepb.Schedule{
		Spec: schedule.Spec, State: schedule.State,
		// Whether jobs overlap is up to their queue.
		Policies: &schedulepb.SchedulePolicies{OverlapPolicy: enumspb.SCHEDULE_OVERLAP_POLICY_ALLOW_ALL, CatchupWindow: durationpb.New(CatchupWindow)},
		Action: &schedulepb.ScheduleAction{Action: &schedulepb.ScheduleAction_StartWorkflow{StartWorkflow: &workflowpb.NewWorkflowExecutionInfo{
			WorkflowId:   s.Store.Hub.ScheduleID(schedule.Agent),
			WorkflowType: &commonpb.WorkflowType{Name: job.TickWorkflow},
			TaskQueue:    &taskqueuepb.TaskQueue{Name: string(s.Store.Hub), Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
			Input:        input,
		}}},
	}, err
}
