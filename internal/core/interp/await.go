package interp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

const defaultActivityTimeout = 5 * time.Minute

// await hands the job to its workflow. The step runs again once there is an Answer.
func (m *Machine) await(step *config.Step, await *job.Await) error {
	if err := m.budget.spend(job.Marshal(await)); err != nil {
		return err
	}
	m.strand.Status = job.Waiting
	m.strand.Next = step.Label()
	m.strand.Error = nil
	m.strand.Await, m.strand.Answer = await, nil
	return nil
}

// answered ends a step with what the user's own code returned.
func (m *Machine) answered() error {
	if m.strand.Answer.Error != "" {
		return m.strand.Answer.Failure()
	}
	return m.done(m.strand.Answer.Value.Value())
}

func (m *Machine) sleep(_ context.Context, step *config.Step) error {
	if m.strand.Answer != nil {
		return m.done(nil)
	}
	text, err := step.Sleep.Text(m.scope)
	if err != nil {
		return err
	}
	until, err := config.WakeTime(text, job.Now())
	if err != nil {
		return err
	}
	if !until.After(job.Now()) {
		return m.done(nil)
	}
	return m.await(step, &job.Await{Until: until})
}

func (m *Machine) activity(_ context.Context, step *config.Step) error {
	if m.strand.Answer != nil {
		return m.answered()
	}
	target, err := m.target(step, step.Activity)
	if err != nil {
		return err
	}
	target.Timeout = job.Duration(step.Timeout.Or(defaultActivityTimeout))
	target.Retry = step.Retry.Backoff()
	return m.await(step, &job.Await{Activity: &target})
}

func (m *Machine) workflow(ctx context.Context, step *config.Step) error {
	if m.strand.Answer != nil {
		m.unrecorded = false // the workflow has stored it
		return m.answered()
	}
	target, err := m.target(step, step.Workflow)
	if err != nil {
		return err
	}
	if step.WorkflowID == nil {
		target.WorkflowID, target.Unique = m.key(), true
	}
	if step.Await {
		target.Unique = false // a requeue after its failure starts it again
		return m.await(step, &job.Await{Workflow: &target})
	}
	runID, err := m.effects.StartWorkflow(ctx, target)
	if err != nil {
		return job.Fail(job.Refused, err)
	}
	return m.finish(job.StepDone, value.NewObject("workflow_id", target.WorkflowID, "run_id", runID), target.WorkflowID)
}

func (m *Machine) signal(ctx context.Context, step *config.Step) error {
	target, err := m.target(step, step.Signal)
	if err == nil && len(target.Args) > 1 {
		err = errors.New("a signal carries one argument at most")
	}
	if err == nil {
		err = job.Fail(job.Refused, m.effects.Signal(ctx, target, step.Start))
	}
	if err != nil {
		return err
	}
	return m.finish(job.StepDone, value.NewObject("workflow_id", target.WorkflowID), target.WorkflowID)
}

func (m *Machine) target(step *config.Step, name string) (job.Target, error) {
	target := job.Target{Name: name, TaskQueue: step.TaskQueue}
	pieces, errID := step.WorkflowID.Pieces(m.scope)
	for _, piece := range pieces {
		// With a part missing, different things would meet in one workflow.
		if piece.IsValue && value.Text(piece.Value) == "" {
			return target, fmt.Errorf("a value in the workflow_id %s is empty", step.WorkflowID.Source())
		}
		target.WorkflowID += piece.Literal + value.Text(piece.Value)
	}
	if step.Args == nil {
		return target, errID
	}
	args, errArgs := step.Args.List(m.scope)
	size := 0
	for i, arg := range args {
		target.Args = append(target.Args, value.Store(arg))
		// They go uncompressed, for any SDK to read.
		size += len(target.Args[i])
		if size > m.Limit.Bytes() {
			return target, fmt.Errorf("the arguments take more than the %d KiB that Temporal allows", m.Limit.Bytes()>>10)
		}
	}
	return target, cmp.Or(errID, errArgs)
}
