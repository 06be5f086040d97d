package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// effects is the interpreter's way out, for one strand of a job.
type effects struct {
	*host
	job    *job.Job
	strand *job.Strand
}

func (e effects) Log(j *job.Job, line string) { e.Logger.Info(line, "job", j.ID) }

func (e effects) Emit(ctx context.Context, emission interp.Emission) (any, error) {
	return e.Intake.Emit(ctx, emission)
}

// Commit adds the job's queue, which the interpreter doesn't know.
func (e effects) Commit(ctx context.Context, from *job.Job, calls []job.QueuedCall) error {
	return e.Intake.Commit(ctx, from, e.task.Spec.Queue, calls)
}

func (e effects) startOptions(target job.Target) client.StartWorkflowOptions {
	options := client.StartWorkflowOptions{ID: target.WorkflowID, TaskQueue: cmp.Or(target.TaskQueue, string(e.Store.Hub))}
	if target.Unique {
		options.WorkflowIDReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	}
	return options
}

func (e effects) StartWorkflow(ctx context.Context, target job.Target) (runID string, _ error) {
	err := e.ask(ctx, func(ctx context.Context) error {
		// The SDK answers a start whose id is taken with the run that has it.
		run, err := e.Store.Client.ExecuteWorkflow(ctx, e.startOptions(target), target.Name, job.PlainArgs(target.Args)...)
		if err == nil {
			runID = run.GetRunID()
		}
		return err
	})
	return runID, fromTemporal(err)
}

func (e effects) Signal(ctx context.Context, target job.Target, start string) error {
	var arg any
	if len(target.Args) > 0 {
		arg = job.Plain(target.Args[0])
	}
	err := e.ask(ctx, func(ctx context.Context) error {
		if start == "" {
			return e.Store.Client.SignalWorkflow(ctx, target.WorkflowID, "", target.Name, arg)
		}
		_, err := e.Store.Client.SignalWithStartWorkflow(ctx, target.WorkflowID, target.Name, arg, e.startOptions(target), start)
		return err
	})
	if store.NotFound(err) {
		return fmt.Errorf("no workflow with the id %q is running", target.WorkflowID)
	}
	return fromTemporal(err)
}

func (e effects) Post(ctx context.Context, to job.Address, post job.Post) error {
	err := e.ask(ctx, func(ctx context.Context) error { return e.Store.Post(ctx, to, post) })
	if err == nil {
		e.Posted(post.ID)
	}
	return fromTemporal(err)
}

func (e effects) Claim(ctx context.Context, at job.Address, claim job.Claim) (through string, _ error) {
	err := e.ask(ctx, func(ctx context.Context) (err error) {
		through, err = e.Store.Claim(ctx, at, claim)
		return err
	})
	return through, fromTemporal(err)
}

// fromTemporal marks an error of Temporal's client as one to retry, unless the request was at fault.
func fromTemporal(err error) error {
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); err == nil || invalid {
		return err
	}
	return &interp.Transient{Failure: job.Failure{Message: err.Error(), Cause: job.Unreachable}, Backoff: config.Retry{}.Backoff()}
}

// resultPoll is how long one attempt of Result waits. Between attempts it takes no slot.
const resultPoll = 2 * time.Second

// Result returns the result of the user's workflow, and fails to be tried again while that runs.
func (a *Activities) Result(ctx context.Context, workflowID string) (job.Payload, error) {
	poll, cancel := context.WithTimeout(ctx, resultPoll)
	defer cancel()
	result := job.Plain(nil)
	err := a.Store.Client.GetWorkflow(poll, workflowID, "").Get(poll, &result)
	if failure, ok := errors.AsType[*temporal.WorkflowExecutionError](err); ok {
		err = failure.Unwrap()
	} else if !store.NotFound(err) && err != nil {
		return job.Payload{}, temporal.NewApplicationErrorWithOptions("the workflow is still running", "Running",
			temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
	}
	if err != nil {
		return job.Payload{}, temporal.NewNonRetryableApplicationError(err.Error(), "WorkflowFailed", nil)
	}
	return result, nil
}
