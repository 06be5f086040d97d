package interp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

var errNoCorrelation = errors.New("the value of `correlate` is null or empty, so no message could be matched")

func (m *Machine) wait(_ context.Context, step *config.Step) error {
	await, answer := m.strand.Await, m.strand.Answer
	switch {
	case answer == nil:
		return m.beginWait(step)
	case answer.Error != "":
		return answer.Failure()
	case answer.TimedOut:
		return job.Fail(job.TimedOut, fmt.Errorf("no message of %q came for %q within %s", step.Wait, await.Message.Address.Value, step.Timeout))
	}
	body := answer.Value.Value()
	holds, err := step.When.Holds(func(name string) any {
		if name == "message" {
			return body
		}
		return m.scope(name)
	})
	if err != nil {
		// A requeue passes this message by, or it would break the job again.
		m.state.Consumed = append(m.state.Consumed, answer.Message)
		return fmt.Errorf("the message of the job %s doesn't fit `when`: %w", answer.Message, err)
	}
	if !holds {
		await.Message.Skip = append(await.Message.Skip, answer.Message)
		return m.await(step, await)
	}
	if err := m.done(value.NewObject("body", body)); err != nil {
		return err
	}
	m.state.Consumed = append(m.state.Consumed, answer.Message)
	return nil
}

func (m *Machine) beginWait(step *config.Step) error {
	correlation, err := correlationValue(step.Correlate, m.scope)
	if err != nil {
		return err
	}
	wanted := &job.Wanted{Address: job.Address{Agent: step.Wait, Value: correlation}, Began: job.Now(), Skip: slices.Clone(m.state.Consumed)}
	if !step.Durable {
		wanted.Since = m.job.Event.Time
	}
	await := &job.Await{Message: wanted}
	if step.Timeout > 0 {
		await.Until = wanted.Began.Add(step.Timeout.Std())
	}
	return m.await(step, await)
}

func correlationValue(correlate *config.Template, scope expression.Scope) (string, error) {
	correlation, err := correlate.Identity(scope)
	if err == nil && correlation == "" {
		err = errNoCorrelation
	}
	return correlation, err
}

// Destination returns the mailbox that an accepted job will post to. Its agent has `correlate`.
func Destination(a *config.Agent, j *job.Job) (job.Address, error) {
	correlation, err := correlationValue(a.Correlate, agentScope(Input(j), &eventView{event: &j.Event}, j.ID))
	return job.Address{Agent: a.Name, Value: correlation}, err
}

func (m *Machine) correlate(ctx context.Context, step *config.Step) error {
	correlation, err := correlationValue(step.Mail.Value, m.scope)
	if err != nil {
		return err
	}
	body, err := step.Body.Eval(m.scope)
	if err != nil {
		return err
	}
	post := job.Post{ID: m.job.ID, Body: value.Store(body), Came: m.job.Event.Time, Expires: job.Now().Add(step.Mail.For.Std())}
	if size := job.PackedSize(job.Pack(post)); size > m.Limit.Scale(job.MailboxBytes) {
		return fmt.Errorf("the message takes %d KiB once compressed, and may take %d", size>>10, m.Limit.Scale(job.MailboxBytes)>>10)
	}
	if err := m.effects.Post(ctx, job.Address{Agent: step.Mail.Agent, Value: correlation}, post); err != nil {
		return err
	}
	return m.finish(job.StepDone, nil, correlation)
}

// suppress removes the job if one like it was let through shortly before.
func (m *Machine) suppress(ctx context.Context, step *config.Step) error {
	alike, err := step.Mail.Value.Identity(m.scope)
	if err != nil {
		return err
	}
	if alike == "" {
		return m.finish(job.StepSkipped, nil, "")
	}
	came := m.job.Event.Time
	claim := job.Claim{Job: m.job.ID, Span: job.Span{From: came, To: came.Add(step.Mail.For.Std())}}
	through, err := m.effects.Claim(ctx, job.Address{Agent: step.Mail.Agent, Value: alike}, claim)
	if err != nil {
		return err
	}
	if through == m.job.ID {
		return m.finish(job.StepDone, nil, "let through")
	}
	err = m.finish(job.StepDone, nil, "suppressed as a repeat of "+through)
	m.end(job.Removed)
	return err
}
