package cases

import (
	"cmp"
	"context"
	"errors"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/intake"
)

// world is all that is outside one case's job. It answers from the mocks, and notes what it is asked.
type world struct {
	config  *config.Config
	job     *job.Job
	machine *interp.Machine

	mocks map[string]config.Mocks
	// used counts the answers that were asked for, by the name of the mock, or of the step that had none.
	used map[string]int
	// calls have the keys of config.ExpectedCall.
	calls []*value.Object
	logs  []string
}

// next returns the current step's mock, which goes by the step's id or else by what it names. The
// last repeats, and left says how many come after this one: below 0 for a repeat, or for no mock.
func (w *world) next(named string) (mock *config.Mock, left int) {
	if id := w.machine.Step().ID; id != "" && (w.mocks[id] != nil || w.mocks[named] == nil) {
		named = id
	}
	mocks, count := w.mocks[named], w.used[named]
	w.used[named]++
	if mocks == nil {
		return &config.Mock{}, -1
	}
	return mocks[min(count, len(mocks)-1)], len(mocks) - 1 - count
}

// reach notes that the current step reaches outside, and returns its mock and that mock's error.
func (w *world) reach(named string, call *value.Object) (mock *config.Mock, left int, err error) {
	attempt := w.job.State.Lead().Tries.Count + 1
	if attempt == 1 {
		w.calls = append(w.calls, call)
	}
	if id := w.machine.Step().ID; id != "" {
		call.Set("step", id)
	}
	w.calls[len(w.calls)-1].Set("attempts", attempt)
	mock, left = w.next(named)
	if mock.Error != "" {
		err = &job.Failure{Message: mock.Error, Cause: job.Refused}
	}
	return mock, left, err
}

func (w *world) Call(_ context.Context, call job.Call) (any, error) {
	mock, left, err := w.reach(call.Connector, w.describe(call, "run"))
	if err != nil {
		return nil, err
	}
	call.Unanswered = w.job.State.Lead().Tries.Unanswered
	result, err := connector.Mock(w.config, call, mock)
	if transient, ok := errors.AsType[*interp.Transient](err); ok {
		transient.Backoff = w.config.Connectors[call.Connector].Retry.Backoff()
		if left <= 0 {
			// The answer won't change, so the time for retries is as good as over.
			transient.Backoff.Attempts = cmp.Or(transient.Backoff.Attempts, 1)
		}
	}
	return result, err
}

func (w *world) describe(call job.Call, mode string) *value.Object {
	d := value.NewObject("call", call.Connector, "mode", mode)
	connector.Describe(w.config, call, d)
	if call.Body != nil {
		d.Set("body", call.Body.Value())
	}
	return d
}

func values(docs []value.Doc) []any {
	list := make([]any, len(docs))
	for i, doc := range docs {
		list[i] = doc.Value()
	}
	return list
}

func (w *world) Commit(_ context.Context, _ *job.Job, calls []job.QueuedCall) error {
	for _, queued := range calls {
		d := w.describe(queued.Call, config.QueueMode)
		if queued.Queue != "" {
			d.Set("queue", queued.Queue)
		}
		w.calls = append(w.calls, d)
	}
	return nil
}

func (w *world) Emit(_ context.Context, emission interp.Emission) (any, error) {
	_, _, err := w.reach(emission.Message, value.NewObject("emit", emission.Message, "body", emission.Body.Value()))
	if err == nil {
		_, err = intake.OnMessage(w.config, emission.Message, true)
	}
	return []any{}, err
}

func (w *world) Integrate(_ context.Context, t *interp.Transfer) error {
	d := value.NewObject("integrate", t.Name)
	if t.IDs != nil {
		d.Set("ids", t.IDs)
	}
	mock, _, err := w.reach(t.Name, d)
	t.State.Succeeded, t.State.Failed, t.State.Done = mock.Succeeded, mock.Failed, err == nil
	return err
}

// own is reach for the user's own Temporal code.
func (w *world) own(kind string, target job.Target) (*config.Mock, error) {
	d := value.NewObject(kind, target.Name, "args", values(target.Args))
	if target.WorkflowID != "" {
		d.Set("workflow_id", target.WorkflowID)
	}
	mock, _, err := w.reach(target.Name, d)
	return mock, err
}

func (w *world) StartWorkflow(_ context.Context, target job.Target) (string, error) {
	_, err := w.own("workflow", target)
	return "test-run", err
}

func (w *world) Signal(_ context.Context, target job.Target, _ string) error {
	_, err := w.own("signal", target)
	return err
}

func (w *world) Post(_ context.Context, to job.Address, post job.Post) error {
	w.calls = append(w.calls, value.NewObject("correlate", to.Value, "body", post.Body.Value()))
	return nil
}

// Claim lets the job through, as each case's event is the only one.
func (*world) Claim(_ context.Context, _ job.Address, claim job.Claim) (string, error) {
	return claim.Job, nil
}

func (w *world) Log(_ *job.Job, line string) { w.logs = append(w.logs, line) }

// answer ends a wait, or returns nil if nothing would.
func (w *world) answer(await *job.Await) *job.Answer {
	var mock *config.Mock
	switch {
	case await.Message != nil:
		mock, left := w.next(await.Message.Address.Agent)
		if left < 0 || mock.Timeout && await.Until.IsZero() {
			return nil // a message is taken once, and a wait without a time-out goes on
		}
		return &job.Answer{Value: value.Store(mock.Body.Value()), TimedOut: mock.Timeout, Error: mock.Error}
	case await.Activity != nil:
		mock, _ = w.own("activity", *await.Activity)
	case await.Workflow != nil:
		mock, _ = w.own("workflow", *await.Workflow)
	default:
		return &job.Answer{}
	}
	return &job.Answer{Value: value.Store(mock.Result.Value()), Error: mock.Error}
}

// unused reports the answers that no step asked for, as the case then doesn't show what it says.
func (w *world) unused(c *config.Case) (problems config.Problems) {
	for _, name := range config.Names(w.mocks) {
		at := c.At("mocks").At(name)
		if used := w.used[name]; used == 0 {
			problems = append(problems, at.Problem("no step that reached outside used the mock %q.%s", name, suggest.Hint(name, config.Names(w.used))))
		} else if used < len(w.mocks[name]) {
			problems = append(problems, at.Problem("the mock %q has %d answers, and only %d were used.", name, len(w.mocks[name]), used))
		}
	}
	return problems
}
