// Package interp runs a job's steps. It knows nothing of Temporal: all that it remembers is in
// the job's State, so a job can stop after any effect and go on in another process.
package interp

import (
	"context"
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// Machine advances one job.
type Machine struct {
	plan    *config.Plan
	job     *job.Job
	state   *job.State
	effects Effects
	event   eventView
	frames  []*frame
	budget  budget
	// unrecorded is set from an effect until the state is next stored.
	unrecorded bool
	// began is set while the current step is past its condition.
	began bool
	// Interrupted is set if a crash may have cut short the job's next effect.
	Interrupted bool
}

// New prepares to go on with a job from where its state says.
func New(plan *config.Plan, j *job.Job, effects Effects) *Machine {
	return &Machine{plan: plan, job: j, state: &j.State, effects: effects, event: eventView{event: &j.Event}, budget: newBudget(plan, j)}
}

// Advance runs steps until the job stops running, or until it would start an effect while an
// earlier one's result, or a reply, isn't stored. The caller stores the state and, if the job is
// still running, may call Advance again.
//
// It returns an error only when ctx ends, and then the state must be thrown away.
func (m *Machine) Advance(ctx context.Context) error {
	m.unrecorded = false
	m.state.Seq++
	if m.state.Status == job.Queued {
		m.state.Status = job.Running
	}
	if err := m.restore(); err != nil {
		m.breakWith(&job.Failure{Message: err.Error()})
		return nil
	}
	for {
		err := m.step(ctx)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errPause) {
			return nil
		}
		if err != nil {
			m.fail(err)
		}
		if m.state.Status != job.Running {
			return nil
		}
	}
}

// Repeating reports whether the job is in a step that has many effects.
func (m *Machine) Repeating() bool { return m.inLoop() || m.state.Integration != nil }

func (m *Machine) inLoop() bool {
	for _, f := range m.frames {
		if f.loop != nil {
			return true
		}
	}
	return false
}

// errPause is how a step says that the state must be stored before it can run or go on.
var errPause = errors.New("pause")

// step does the one next thing.
func (m *Machine) step(ctx context.Context) error {
	step := m.current()
	m.began = false
	if step == nil {
		return m.leave(ctx)
	}
	// A step that has begun has passed its condition, which may not hold any more.
	if begun := m.state.Await != nil || m.state.Integration != nil || m.state.Tries.Count > 0 || m.state.Tries.Held != ""; !begun {
		if holds, err := step.If.Holds(m.scope); err != nil {
			return err
		} else if !holds {
			return m.finish(job.StepSkipped, nil, "")
		}
	}
	kind, ok := kinds[step.Kind]
	if !ok {
		return fmt.Errorf("this version has no %q step", step.Kind)
	}
	if isEffect(step) {
		if err := m.beginEffect(step.Label()); err != nil {
			return err
		}
	}
	m.began = true
	return kind.run(m, ctx, step)
}

// beginEffect pauses the job if something must be stored first.
func (m *Machine) beginEffect(label string) error {
	m.state.Next = label
	if m.unrecorded {
		return errPause
	}
	m.unrecorded = true
	m.state.Tries.Unanswered, m.Interrupted = m.state.Tries.Unanswered || m.Interrupted, false
	return nil
}

// done ends the current step with a result.
func (m *Machine) done(result any) error { return m.finish(job.StepDone, result, "") }

// finish keeps the current step's result and moves past it.
func (m *Machine) finish(status job.StepStatus, result any, summary string) error {
	step, f, cursor := m.current(), m.top(), m.cursor()
	if m.keeps(step) {
		stored := value.Store(result)
		if err := m.budget.spend(stored); err != nil {
			return err
		}
		if m.givesItem() {
			cursor.Last = stored
		} else if cursor.Values == nil {
			cursor.Values = map[string]value.Doc{step.ID: stored}
		} else {
			cursor.Values[step.ID] = stored
		}
		if step.ID != "" {
			f.values.Set(step.ID, result)
		}
	}
	m.record(step, status, summary)
	cursor.Step++
	m.state.Status, m.state.Error = job.Running, nil
	m.state.Tries = job.Tries{}
	m.state.Await = nil
	m.state.Answer = nil
	m.state.Integration = nil
	return nil
}

// keeps reports whether anything can read the current step's result.
func (m *Machine) keeps(step *config.Step) bool { return step.ID != "" || m.givesItem() }

// givesItem reports whether the current step's result becomes an item of its loop's.
func (m *Machine) givesItem() bool {
	f := m.top()
	return f.collects() && f.loop.Output == nil && m.cursor().Step == len(f.steps)-1
}

// end ends the job.
func (m *Machine) end(status job.Status) {
	m.state.Status, m.state.Ended = status, job.Now()
	m.state.Cursor = nil
	m.state.Consumed = nil
	m.state.Outbox = nil
	m.state.Next = ""
	m.frames = nil
}

// FirstLabel names the first effect of a plan, or else its first step.
func FirstLabel(plan *config.Plan) string {
	for _, step := range plan.Steps {
		if isEffect(step) {
			return step.Label()
		}
	}
	if len(plan.Steps) == 0 {
		return "output"
	}
	return plan.Steps[0].Label()
}
