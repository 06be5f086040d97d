package interp

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
)

const (
	keptFailures = 10
	keptRecords  = 200
	// keptMessage and keptBody bound what a failure adds to a job, in bytes.
	keptMessage = 1000
	keptBody    = 16 << 10
	// jitter is the share of a wait that is left to chance, so that failed jobs don't return together.
	jitter = 0.2
)

// fail handles a step's error: it retries, lets on_error catch it, or breaks the job.
func (m *Machine) fail(err error) {
	failure := job.Failure{Message: err.Error()}
	if detailed, ok := errors.AsType[*job.Failure](err); ok {
		failure = *detailed
	}
	failure.Message, failure.Step = clip(failure.Message, keptMessage), "output"
	if len(failure.Body) > keptBody {
		failure.Body = value.Store(clip(value.Text(failure.Body.Value()), keptBody))
	}
	if step := m.current(); step != nil {
		failure.Step = step.Label()
	}
	m.state.Await, m.state.Answer = nil, nil
	if transient, ok := errors.AsType[*Transient](err); m.attempted(failure) && ok {
		if m.retry(transient) {
			m.state.Status, m.state.Error = job.Retrying, &failure
			return
		}
		failure.Message += fmt.Sprintf(" (gave up after attempt %d)", m.state.Tries.Count)
	}
	if !m.catch(failure) {
		m.breakWith(&failure)
	}
}

// attempted counts a failure as an attempt if the step had begun, and reports whether it had.
func (m *Machine) attempted(failure job.Failure) bool {
	if !m.began {
		return false
	}
	tries, now := &m.state.Tries, job.Now()
	tries.Count, tries.Used, tries.Next = tries.Count+1, tries.Used+1, time.Time{}
	if tries.Since.IsZero() {
		tries.Since = now
	}
	tries.Failures = latest(append(tries.Failures, job.Attempt{Number: tries.Count, Time: now, Error: failure.Message}))
	return true
}

// retry sets the time of the next attempt, unless the policy is used up.
func (m *Machine) retry(failure *Transient) bool {
	tries, policy, now := &m.state.Tries, failure.Backoff, job.Now()
	deadline := tries.Since.Add(policy.For.Std())
	if policy.Attempts > 0 && tries.Used >= policy.Attempts || !now.Add(failure.After).Before(deadline) {
		return false
	}
	wait := min(float64(policy.Delay)*math.Pow(policy.Factor, float64(tries.Used-1)), float64(policy.MaxDelay))
	chance := wait * jitter * rand.Float64()
	if wait+chance > float64(policy.MaxDelay) {
		chance = -chance
	}
	tries.Next = now.Add(max(min(time.Duration(wait+chance), deadline.Sub(now)), failure.After))
	return true
}

// catch gives a failure to the innermost step with on_error: continue, if there is one.
func (m *Machine) catch(failure job.Failure) bool {
	for depth := len(m.frames); depth > 0; depth-- {
		f, at := m.frames[depth-1], m.state.Cursor[depth-1].Step
		if at < len(f.steps) && f.steps[at].OnError == "continue" {
			m.unwind(depth)
			result := value.NewObject("error", failure.Message)
			if failure.Status != 0 {
				result.Set("status", failure.Status)
				result.Set("body", failure.Body.Value())
			}
			return m.finish(job.StepFailed, result, failure.Message) == nil
		}
	}
	return false
}

func (m *Machine) breakWith(failure *job.Failure) {
	m.state.Status, m.state.Error, m.state.Next = job.Broken, failure, failure.Step
}

// record notes how the current step ended.
func (m *Machine) record(step *config.Step, status job.StepStatus, summary string) {
	path, records := m.path(false), m.state.Steps
	i := slices.IndexFunc(records, func(r job.StepRecord) bool { return r.Path == path })
	if i < 0 {
		if i = len(records); i == keptRecords {
			return
		}
		m.state.Steps = append(records, job.StepRecord{Path: path, Step: step.Label(), Status: status})
	}
	r := &m.state.Steps[i]
	if status == job.StepSkipped {
		return
	}
	if r.Status != job.StepFailed || status == job.StepFailed {
		r.Status, r.Result = status, clip(summary, 200)
	}
	if r.Attempts += m.state.Tries.Count; status == job.StepDone || m.state.Tries.Count == 0 {
		r.Attempts++
	}
	if m.inLoop() {
		r.Runs++
	}
	for _, failure := range m.state.Tries.Failures {
		failure.Error = clip(failure.Error, 200)
		r.Failures = latest(append(r.Failures, failure))
	}
}

func latest(failures []job.Attempt) []job.Attempt {
	return failures[max(0, len(failures)-keptFailures):]
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
