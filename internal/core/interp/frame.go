package interp

import (
	"context"
	"fmt"
	"strconv"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// maxFrames is how deep services and loops may nest.
const maxFrames = 32

// frame is the parsed side of a job.Frame.
type frame struct {
	steps  []*config.Step
	output *config.Template
	input  func() any
	// values is `steps` as this frame's expressions see it.
	values *value.Object

	// loop is the for_each whose body this is, and wanted says whether anything reads its results.
	loop   *config.Step
	items  []any
	wanted bool
}

func (f *frame) collects() bool { return f.loop != nil && f.wanted }

func (m *Machine) top() *frame { return m.frames[len(m.frames)-1] }

func (m *Machine) cursor() *job.Frame { return &m.strand.Cursor[len(m.frames)-1] }

// current is the step at the cursor, or nil at the end of a list.
func (m *Machine) current() *config.Step {
	if f, at := m.top(), m.cursor().Step; at < len(f.steps) {
		return f.steps[at]
	}
	return nil
}

// restore builds the frames that the state's cursor stands for.
func (m *Machine) restore() error {
	if len(m.strand.Cursor) == 0 {
		m.strand.Cursor = []job.Frame{{}}
	}
	if len(m.frames) == 0 {
		m.push(&frame{steps: m.plan.Steps, output: m.plan.Output, input: lazily(m.jobInput), values: value.NewObject()})
	}
	for len(m.frames) < len(m.strand.Cursor) {
		if err := m.open(m.strand.Cursor[len(m.frames)]); err != nil {
			return err
		}
	}
	return nil
}

// open makes the frame for the service or loop at the cursor.
func (m *Machine) open(stored job.Frame) (err error) {
	step, outer := m.current(), m.top()
	if service := m.plan.Services[step.Service]; service != nil {
		input := outer.input
		if stored.Input != nil {
			input = lazily(stored.Input.Value)
		}
		m.push(&frame{steps: service.Steps, output: service.Output, input: input, values: value.NewObject()})
		return nil
	}
	items, _ := stored.Items.Value().([]any)
	if stored.Items == nil {
		if items, err = step.ForEach.List(m.scope); err != nil {
			return err
		}
	}
	m.push(&frame{
		steps: step.Steps, output: step.Output, input: outer.input, values: outer.values.Clone(),
		loop: step, items: items, wanted: step.ID != "" || outer.collects(),
	})
	return nil
}

func (m *Machine) push(f *frame) {
	m.frames = append(m.frames, f)
	for _, step := range f.steps {
		if stored, ok := m.cursor().Values[step.ID]; ok {
			f.values.Set(step.ID, stored.Value())
		}
	}
}

// enter begins the service or loop at the cursor.
func (m *Machine) enter(stored job.Frame) error {
	if len(m.frames) >= maxFrames {
		return fmt.Errorf("services and loops are nested more than %d deep", maxFrames)
	}
	if err := m.budget.spend(append(stored.Input, stored.Items...)); err != nil {
		return err
	}
	m.strand.Tries, stored.Queued = job.Tries{}, len(m.state.Outbox)
	m.strand.Cursor = append(m.strand.Cursor, stored)
	err := m.open(stored)
	m.unwind(len(m.frames))
	return err
}

func (m *Machine) unwind(depth int) {
	m.frames, m.strand.Cursor = m.frames[:depth], m.strand.Cursor[:depth]
}

func (m *Machine) service(_ context.Context, step *config.Step) error {
	inputs := m.plan.Services[step.Service].Inputs
	if step.With == nil && len(inputs) == 0 {
		return m.enter(job.Frame{})
	}
	input, err := step.With.Eval(m.scope)
	if step.With == nil {
		input = m.top().input()
	}
	if err == nil {
		input, err = inputs.Fit(input, false)
	}
	if err != nil {
		return err
	}
	return m.enter(job.Frame{Input: value.Store(input)})
}

func (m *Machine) forEach(_ context.Context, step *config.Step) error {
	items, err := step.ForEach.List(m.scope)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		return m.done([]any{})
	}
	if step.ForEach.ReadsClock() {
		return m.enter(job.Frame{Items: value.Store(items)})
	}
	return m.enter(job.Frame{})
}

// leave handles the end of a list of steps: the next item, the end of a step, or the job's end.
func (m *Machine) leave(ctx context.Context) error {
	f := m.top()
	output, err := f.output.Eval(m.scope)
	switch {
	case err != nil:
		return err
	case f.loop != nil:
		return m.nextItem(output)
	case len(m.frames) > 1:
		m.unwind(len(m.frames) - 1)
		return m.done(output)
	}
	var stored value.Doc
	if f.output != nil {
		stored = value.Store(output)
		if err := m.budget.replace(stored); err != nil {
			return err
		}
	}
	// The commit comes last, so that a job whose output fails has sent nothing.
	if err := m.commitAtEnd(ctx); err != nil {
		return err
	}
	m.state.Output = stored
	m.end(job.Done)
	return nil
}

func (m *Machine) nextItem(output any) error {
	f, cursor := m.top(), m.cursor()
	if f.collects() {
		result := cursor.Last
		if f.output != nil {
			result = value.Store(output)
			if err := m.budget.spend(result); err != nil {
				return err
			}
		}
		cursor.Results = append(cursor.Results, result)
	}
	cursor.Item = cursor.Item + 1
	cursor.Step = 0
	cursor.Values = nil
	cursor.Last = nil
	if cursor.Item < len(f.items) {
		f.values = m.frames[len(m.frames)-2].values.Clone()
		return nil
	}
	results := make([]any, len(cursor.Results))
	for i, result := range cursor.Results {
		results[i] = result.Value()
	}
	m.unwind(len(m.frames) - 1)
	return m.finish(job.StepDone, results, strconv.Itoa(len(f.items))+" items")
}

// path says where the cursor is, counting from 1. With items, it tells one pass of a loop from another.
func (m *Machine) path(items bool) string {
	var path []byte
	for i, f := range m.frames {
		cursor := m.strand.Cursor[i]
		if f.loop != nil && items {
			path = strconv.AppendInt(append(path, '-'), int64(cursor.Item+1), 10)
		}
		path = strconv.AppendInt(append(path, '.'), int64(cursor.Step+1), 10)
	}
	return string(path[1:])
}

// key identifies the current effect. It is the same on every attempt, and new after a restart.
func (m *Machine) key() string {
	key := m.job.ID + "." + m.path(true)
	if m.state.Round > 0 {
		key += ".r" + strconv.Itoa(m.state.Round)
	}
	return key
}

func lazily(compute func() any) func() any {
	var v any
	var known bool
	return func() any {
		if !known {
			v, known = compute(), true
		}
		return v
	}
}
