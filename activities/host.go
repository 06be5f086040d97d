package activities

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/executor"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/observe"
	"github.com/undercover/undercover/internal/hub/store"
)

// host is the executor's way to Temporal and to this process, for one attempt.
type host struct {
	*Activities
	task job.Task
	plan *config.Plan
	info activity.Info
	// interruptible is set for the task of a retrying job, which is the only kind that a workflow cancels.
	interruptible bool
}

// Checkpoint uses the client's heartbeat call. Unlike activity.RecordHeartbeat, that returns only after
// the commit, and fails for an attempt that has been given up on.
func (h *host) Checkpoint(ctx context.Context, updates []value.Doc) error {
	details := job.PackList(h.task.Shared, updates)
	if !h.Store.Limit.Holds(details) {
		return executor.ErrRefused
	}
	switch err := h.Store.Client.RecordActivityHeartbeat(ctx, h.info.TaskToken, details); {
	case store.NotFound(err):
		return executor.ErrLeaseLost
	case !temporal.IsCanceledError(err):
		return err
	case h.interruptible:
		return nil // it is stored, and the attempt in flight may finish
	}
	return executor.ErrRefused // the server says this too of details that are too large
}

func (h *host) Report(ctx context.Context, updates []value.Doc) error {
	return h.Store.Signal(ctx, h.info.WorkflowExecution.ID, job.ProgressSignal, updates)
}

// askTimeout ends a request such as an update that no worker takes, so that its job shows as retrying.
const askTimeout = time.Minute

// ask makes a request that costs Temporal a workflow task, in one of the slots that the task's jobs have for that.
func (h *host) ask(ctx context.Context, request func(context.Context) error) error {
	release, err := load.Requests.Acquire(ctx, h.task.Spec.Owner())
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return request(ctx)
}

func (h *host) Move(ctx context.Context, j *job.Job) error {
	return h.ask(ctx, func(ctx context.Context) error {
		_, err := h.Store.Start(ctx, &job.Run{Spec: h.task.Spec, Jobs: []*job.Job{j}})
		return err
	})
}

func (h *host) Crowded() bool { return !h.Ordinary.Take() }

func (h *host) Moved(ctx context.Context, id string) (bool, error) { return h.Store.Exists(ctx, id) }

func (h *host) MayBegin() bool { return h.Store.Open(h.task.Spec.Queue, 0) }

func (h *host) BackSince(name string, at time.Time) bool {
	return h.breakers.Of(name).BackSince(at)
}

// syncSlots has the one slot of each sync queue's task queue in this process. The SDK's own limit won't do: its
// poller would hold the slot while idle, and no activity could start eagerly. The Queue workflow keeps order
// across processes; this also keeps a job from overlapping one whose workflow was terminated.
var syncSlots = load.Shares{Each: 1}

// Admit counts a sequence against the process's memory. Those of a shared workflow wait for room, as one
// request may have brought a hundred thousand. A sync queue's sequence also waits for the queue's one slot.
func (h *host) Admit(ctx context.Context, sequence []*job.Job) (_ func(), err error) {
	spec, free := &h.task.Spec, func() {}
	var release func()
	if spec.Sync && h.info.TaskQueue == spec.TaskQueue() {
		if free, err = syncSlots.Acquire(ctx, h.info.Namespace+"/"+h.info.TaskQueue); err != nil {
			return nil, err
		}
	}
	if !h.task.Shared {
		release = h.Load.Reserve(spec.Owner(), 1, sizeOf(sequence))
	} else if release, err = h.Load.Admit(ctx, spec.Owner(), 1, sizeOf(sequence)); err != nil {
		free()
		return nil, err
	}
	return func() { release(); free() }, nil
}

// stepper is the interpreter, with what a person would want to hear of it.
type stepper struct {
	*interp.Machine
	host *host
	job  *job.Job
}

func (h *host) Stepper(j *job.Job, interrupted bool) executor.Stepper {
	machine := interp.New(h.plan, j, effects{h, j, j.State.Lead()})
	machine.Owner, machine.Interrupted = h.task.Spec.Owner(), interrupted
	machine.Limit = job.Limit(min(h.task.Spec.Limit.Bytes(), h.Store.Limit.Bytes()))
	return stepper{machine, h, j}
}

// A sync queue that is behind takes the way, from one step until the next. A slow step leaves the time to others.
const (
	behind       = 250 * time.Millisecond
	quickStep    = 50 * time.Millisecond
	slowHandOver = 2 * time.Second
)

func (s stepper) takeWay(length time.Duration) {
	if state := &s.job.State; time.Since(s.job.Event.Time) < behind || !state.Smooth() && !state.Status.Ended() {
		length = 0
	}
	load.TakeWay(s.host.task.Spec.Queue, length)
}

// Advance breaks a job that makes the interpreter panic, which would else be tried for ever.
func (s stepper) Advance(ctx context.Context) (err error) {
	if s.host.task.Spec.Sync {
		s.takeWay(quickStep)
		defer s.takeWay(slowHandOver)
	}
	ctx, end := observe.Advancing(ctx, &s.host.task.Spec, s.job)
	defer end()
	defer func() {
		logger, state := s.host.Logger, &s.job.State
		if cause := recover(); cause != nil {
			logger.Error("a step panicked", "job", s.job.ID, "panic", s.host.Live.Get().Secrets.Hide(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			state.Break("the hub failed on this step; its log has the cause")
		}
		switch failure := state.Failure(); {
		case err != nil:
		case state.Status == job.Broken:
			logger.Error("job broken", "job", s.job.ID, "step", failure.Step, "error", failure.Message)
		case state.Status == job.Retrying && state.Lead().Tries.Used == 1 && state.Lead().Tries.Backlog == "":
			logger.Warn("job retrying", "job", s.job.ID, "step", failure.Step, "error", failure.Message)
		}
	}()
	return s.Machine.Advance(ctx)
}
