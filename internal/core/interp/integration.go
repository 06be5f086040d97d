package interp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

// MaxIDs is the most ids that one run takes.
const MaxIDs = 50_000

// IntegrationEffects is what an `integrate` step needs.
type IntegrationEffects interface {
	// Integrate moves records for a short while, and brings t.State up to date, even if it fails.
	// It is called again, once that state is stored, until it has set t.State.Done.
	Integrate(ctx context.Context, t *Transfer) error
}

// Transfer is one run of an integration.
type Transfer struct {
	*config.Integration
	Name string
	Job  *job.Job
	// Key is the step's, and is the same on every attempt.
	Key string
	// IDs limits the run to the records with these keys, unless it is nil.
	IDs   []any
	State *job.IntegrationState
	// Tries is the record of the step's failed attempts.
	Tries job.Tries
	// Origin is set in the job of a failed record, whose only record is Record.
	Origin *job.RecordOrigin
	Record any
	// Describe makes the failure that a job keeps of an error.
	Describe func(error) job.Failure

	input, run any
}

// Scope is what the integration's expressions see. For a failed record, `input` and `job` are still its run's.
func (t *Transfer) Scope(record, response any) expression.Scope {
	return func(name string) any {
		switch name {
		case "record":
			return record
		case "response":
			return response
		case "input":
			return t.input
		}
		return t.run
	}
}

// Request makes the call that sends a record or a batch, still without its key and body.
func (t *Transfer) Request(record any) (job.Call, error) {
	call := job.Call{Connector: t.To.Connector}
	err := FillRequest(&call, t.To.Method, t.To.Path, t.To.Query, t.To.Headers, t.Scope(record, nil))
	return call, err
}

// CarriedInput returns the run's input if a failed record will need it, and otherwise nothing.
func (t *Transfer) CarriedInput() value.Doc {
	for _, template := range append(t.To.Request(), t.Map, t.To.File, t.To.Response) {
		if template.Uses("input") {
			return value.Store(t.input)
		}
	}
	return nil
}

func (m *Machine) integrate(ctx context.Context, step *config.Step) error {
	t, err := m.transfer(step)
	if err != nil {
		return err
	}
	if t.State == nil {
		return m.beginTransfer(t)
	}
	before := t.State.Counts
	err = m.effects.Integrate(ctx, t)
	m.total(t, before)
	switch {
	case err != nil:
		return job.Fail(job.Refused, err)
	case t.State.Done:
		return m.endTransfer(t)
	}
	// It has got further, so its next failure begins the retry policy anew.
	m.strand.Status, m.strand.Error = job.Running, nil
	m.strand.Tries = job.Tries{Count: m.strand.Tries.Count, Failures: m.strand.Tries.Failures}
	return nil
}

func (m *Machine) transfer(step *config.Step) (*Transfer, error) {
	t := &Transfer{
		Integration: m.plan.Integrations[step.Integrate], Name: step.Integrate, Job: m.job, Key: m.key(), State: m.strand.Integration, Tries: m.strand.Tries,
		Describe: m.describe, input: m.top().input(), run: value.NewObject("id", m.job.ID),
	}
	if step.OneRecord {
		t.Record, t.Origin = t.input, &job.RecordOrigin{}
		err := job.Unmarshal(m.job.Event.Body, t.Origin)
		t.input = orEmpty(t.Origin.Input.Value())
		t.run = value.NewObject("id", t.Origin.Run)
		return t, err
	}
	if step.IDs == nil {
		return t, nil
	}
	ids, err := step.IDs.Eval(m.scope)
	if err == nil {
		t.IDs, err = IDs(ids)
	}
	return t, err
}

// IDs checks the ids for a run. Null is refused, lest a slip in an expression export everything.
func IDs(v any) ([]any, error) {
	list, ok := v.([]any)
	if !ok {
		return nil, fmt.Errorf("`ids` must be a list, and is %s; leave it out to take every record", value.Kind(v))
	}
	if len(list) > MaxIDs {
		return nil, fmt.Errorf("`ids` has %d items, and may have %d; filter in the query instead", len(list), MaxIDs)
	}
	for i, id := range list {
		if _, isNumber := value.Decimal(id); !isNumber && value.Kind(id) != value.Kind("") {
			return nil, fmt.Errorf("`ids` must hold numbers or strings, and item %d is %s", i+1, value.Kind(id))
		}
	}
	return append([]any{}, list...), nil
}

// beginTransfer only makes the state, which is then stored before anything is read or written.
func (m *Machine) beginTransfer(t *Transfer) error {
	scope := t.Scope(nil, nil)
	state := &job.IntegrationState{Started: job.Now()}
	var errSource, errQuery, errTarget error
	if t.Origin == nil {
		state.Source, errSource = filePath(t.From.File, scope)
		state.Query, errQuery = MakeStatement(t.From.Query, scope)
	}
	state.Target, errTarget = filePath(t.To.File, scope)
	if err := cmp.Or(errSource, errQuery, errTarget, m.budget.spend(job.Marshal(state))); err != nil {
		return err
	}
	if t.Origin != nil && state.Target != "" {
		// The run's own file is out, and may have been taken already.
		extension := filepath.Ext(state.Target)
		state.Target = fmt.Sprintf("%s-record-%d-%s%s", strings.TrimSuffix(state.Target, extension), t.Origin.Number, job.Digest(t.Job.ID)[:6], extension)
	}
	state.Done = t.IDs != nil && len(t.IDs) == 0
	if state.Done {
		state.Target = ""
	}
	t.State, m.strand.Integration = state, state
	m.total(t, job.Counts{})
	if state.Done {
		return m.endTransfer(t)
	}
	return nil
}

// filePath keeps each value within one name.
func filePath(t *config.Template, scope expression.Scope) (string, error) {
	pieces, err := t.Pieces(scope)
	for _, piece := range pieces {
		if text := value.Text(piece.Value); piece.IsValue && (strings.Trim(text, ". ") == "" || strings.ContainsAny(text, "/\\\x00\r\n")) {
			return "", errors.New("a value in the file's name " + value.Text(t.Source()) + " is " + clip(string(value.JSON(piece.Value)), 100) +
				", and can't be empty or name another folder")
		}
	}
	return expression.Join(pieces), err
}

// total adds what has happened since the counts were before to the job's totals.
func (m *Machine) total(t *Transfer, before job.Counts) {
	totals := *cmp.Or(m.state.Integrated, &job.IntegrationTotals{Started: t.State.Started})
	totals.Succeeded += t.State.Succeeded - before.Succeeded
	totals.Failed += t.State.Failed - before.Failed
	totals.Name = t.Name
	totals.File = t.State.Target
	totals.Done = t.State.Done
	totals.Updated = job.Now()
	m.state.Integrated = &totals
}

func (m *Machine) endTransfer(t *Transfer) error {
	state := t.State
	duration := job.Duration(job.Now().Sub(state.Started).Round(time.Millisecond))
	result := value.NewObject("succeeded", state.Succeeded, "failed", state.Failed, "duration", duration.String())
	if state.Target != "" {
		result.Set("file", state.Target)
	}
	return m.finish(job.StepDone, result, fmt.Sprintf("%d succeeded, %d failed", state.Succeeded, state.Failed))
}
