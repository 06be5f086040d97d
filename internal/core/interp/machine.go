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

// Machine advances one strand of a job.
type Machine struct {
	plan    *config.Plan
	job     *job.Job
	state   *job.State
	strand  *job.Strand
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
	// Owner is the job's agent, which has its own share of the time for scripts.
	Owner string
	// Limit bounds the job's size.
	Limit job.Limit
}

// New prepares to go on with a job's lead strand, from where its state says.
func New(plan *config.Plan, j *job.Job, effects Effects) *Machine {
	return &Machine{plan: plan, job: j, state: &j.State, strand: j.State.Lead(), effects: effects, event: eventView{event: &j.Event}}
}

// Advance runs steps until the job stops running, or until it would start an effect while an
// earlier one's result, or a reply, isn't stored. The caller stores the state and, if the job is
// still running, may call Advance again.
//
// It returns an error only when ctx ends, and then the state must be thrown away.
func (m *Machine) Advance(ctx context.Context) error {
	m.unrecorded = false
	m.state.Seq++
	defer m.state.Settle()
	if m.budget.job == nil {
		m.budget = newBudget(m.plan, m.job, m.Limit)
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
		if errors.Is(err, ErrPause) {
			return nil
		}
		if err != nil {
			m.fail(err)
		}
		if m.strand.Status != job.Running || m.state.Status.Ended() {
			return nil
		}
	}
}

// Repeating reports whether the job is in a step that has many effects.
func (m *Machine) Repeating() bool { return m.inLoop() || m.strand.Integration != nil }

func (m *Machine) inLoop() bool {
	for _, f := range m.frames {
		if f.loop != nil {
			return true
		}
	}
	return false
}

// ErrPause is how a step, or an effect that hasn't been begun, says that the state must be stored before it can run or go on.
var ErrPause = errors.New("pause")

// step does the one next thing.
func (m *Machine) step(ctx context.Context) error {
	step := m.current()
	m.began = false
	if step == nil {
		return m.leave(ctx)
	}
	// A step that has begun has passed its condition, which may not hold any more.
	if begun := m.strand.Await != nil || m.strand.Integration != nil || m.strand.Tries.Count > 0 || m.strand.Tries.Backlog != ""; !begun {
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
	m.strand.Next = label
	if m.unrecorded {
		return ErrPause
	}
	m.unrecorded = true
	m.strand.Tries.Unanswered, m.Interrupted = m.strand.Tries.Unanswered || m.Interrupted, false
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
	m.strand.Status, m.strand.Error = job.Running, nil
	m.strand.Tries = job.Tries{}
	m.strand.Await = nil
	m.strand.Answer = nil
	m.strand.Integration = nil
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
	m.state.Strands, m.state.Consumed, m.state.Outbox, m.frames = nil, nil, nil, nil
}

// Start is the state of a job that has yet to begin a plan.
func Start(plan *config.Plan) job.State { return job.NewState(FirstLabel(plan)) }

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
