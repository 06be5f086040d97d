package interp

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

const (
	keptFailures = 10
	keptRecords  = 200
	// keptMessage and keptBody bound what a failure adds to a job, in bytes.
	keptMessage = 1000
	keptBody    = 16 << 10
	// jitter is the share of a wait that is left to chance, so that failed jobs don't return together.
	jitter = 0.2
	// longestHold is when a held job is looked at again, in case no worker serves its backlog.
	longestHold = 6 * time.Hour
)

// fail handles a step's error: it retries, lets on_error catch it, or breaks the job.
func (m *Machine) fail(err error) {
	failure := m.describe(err)
	m.strand.Await, m.strand.Answer = nil, nil
	transient, mayPass := errors.AsType[*Transient](err)
	if mayPass && transient.Backlog != "" {
		m.hold(transient)
		m.strand.Status, m.strand.Error = job.Retrying, &failure
		return
	}
	// One that came early, as its connector seemed to be back, waits its full time after this.
	early := m.strand.Tries.Outage != "" && job.Now().Before(m.strand.Tries.Next)
	if m.attempted(failure) && mayPass {
		if m.retry(transient) {
			m.strand.Status, m.strand.Error = job.Retrying, &failure
			if !early && transient.After == 0 {
				m.strand.Tries.Outage = transient.Outage
			}
			return
		}
		failure.Message += fmt.Sprintf(" (gave up after attempt %d)", m.strand.Tries.Count)
	}
	if !m.catch(failure) && !m.drop(failure) {
		m.breakWith(&failure)
	}
}

// describe makes the failure that a job keeps of an error.
func (m *Machine) describe(err error) job.Failure {
	failure := job.Failure{Message: err.Error()}
	if detailed, ok := errors.AsType[*job.Failure](err); ok {
		failure = *detailed
	}
	failure.Message = clip(failure.Message, keptMessage)
	failure.Step = "output"
	if len(failure.Body) > keptBody {
		failure.Body = value.Store(clip(value.Text(failure.Body.Value()), keptBody))
	}
	if step := m.current(); step != nil {
		failure.Step = step.Label()
	} else if m.began {
		failure.Step = commitLabel
	}
	return failure
}

// hold puts the job in a connector's backlog. That uses up time, but no attempt.
func (m *Machine) hold(failure *Transient) {
	tries, now := &m.strand.Tries, job.Now()
	if tries.Since.IsZero() {
		tries.Since = now
	}
	left := tries.Since.Add(failure.Backoff.For.Std()).Sub(now)
	tries.Backlog = failure.Backlog
	tries.Outage = ""
	tries.Next = now.Add(min(left, longestHold-rand.N(longestHold/2)))
}

// attempted counts a failure as an attempt if the step had begun, and reports whether it had.
func (m *Machine) attempted(failure job.Failure) bool {
	if !m.began {
		return false
	}
	tries, now := &m.strand.Tries, job.Now()
	tries.Count = tries.Count + 1
	tries.Used = tries.Used + 1
	tries.Next = time.Time{}
	tries.Backlog, tries.Outage = "", ""
	tries.Unanswered = tries.Unanswered || unanswered(failure)
	if tries.Since.IsZero() {
		tries.Since = now
	}
	tries.Failures = latest(append(tries.Failures, job.Attempt{Number: tries.Count, Time: now, Error: failure.Message}))
	return true
}

// unanswered counts a gateway's errors too, as they say nothing of what the server behind it did.
func unanswered(failure job.Failure) bool {
	return failure.Cause != job.Refused || failure.Status == http.StatusBadGateway || failure.Status == http.StatusGatewayTimeout
}

// retry sets the time of the next attempt, unless the policy is used up.
func (m *Machine) retry(failure *Transient) bool {
	tries, policy, now := &m.strand.Tries, failure.Backoff, job.Now()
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

// catcher returns the depth of the innermost step with on_error: continue, or 0 if there is none.
func (m *Machine) catcher() int {
	for depth := len(m.frames); depth > 0; depth-- {
		if f, at := m.frames[depth-1], m.strand.Cursor[depth-1].Step; at < len(f.steps) && f.steps[at].OnError == "continue" {
			return depth
		}
	}
	return 0
}

// catch gives a failure to the catcher. The calls that it queued and didn't commit are never sent.
func (m *Machine) catch(failure job.Failure) bool {
	depth := m.catcher()
	// A step that can't even be made must not pass for one that was refused.
	if depth == 0 || failure.Cause == "" || failure.Cause == job.Erred && depth < len(m.frames) {
		return false
	}
	if depth < len(m.frames) {
		m.state.Outbox = m.state.Outbox[:m.strand.Cursor[depth].Queued]
	}
	m.unwind(depth)
	result := value.NewObject("error", failure.Message, "cause", string(failure.Cause))
	if failure.Status != 0 {
		result.Set("status", failure.Status)
		result.Set("body", failure.Body.Value())
	}
	return m.finish(job.StepFailed, result, failure.Message) == nil
}

func (m *Machine) breakWith(failure *job.Failure) {
	m.strand.Status = job.Broken
	m.strand.Error = failure
	m.strand.Next = failure.Step
}

// record notes how the current step ended.
func (m *Machine) record(step *config.Step, status job.StepStatus, summary string) {
	path, records := m.path(false), m.state.Steps
	i := slices.IndexFunc(records, func(r job.StepRecord) bool { return r.Path == path })
	if i < 0 {
		i = len(records)
		if i == keptRecords {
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
	r.Attempts += m.strand.Tries.Count
	if status == job.StepDone || m.strand.Tries.Count == 0 {
		r.Attempts++
	}
	if m.inLoop() {
		r.Runs++
	}
	for _, failure := range m.strand.Tries.Failures {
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
