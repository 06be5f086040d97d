package run

import (
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
)

// wait is a Wait whose strand hasn't had its answer yet. Only a job in a workflow of its own waits.
type wait struct {
	number int
	branch string
	// await is what the strand asked for, encoded. It may have gone on to another wait since.
	await string
	// answer is set if that came while a task had the job, for another of its strands.
	answer *job.Answer
}

func (m *Machine) beginWaits(j *job.Job) {
	for _, strand := range j.State.Strands {
		if strand.Status == job.Waiting && !slices.ContainsFunc(m.waits, func(w wait) bool { return w.branch == strand.Branch }) {
			m.numbered++
			m.waits = append(m.waits, wait{number: m.numbered, branch: strand.Branch, await: string(job.Marshal(strand.Await))})
			m.commands = append(m.commands, Wait{m.numbered, strand.Await, strand.Next})
		}
	}
}

func (m *Machine) answer(a Answered) {
	i := slices.IndexFunc(m.waits, func(w wait) bool { return w.number == a.Wait && w.answer == nil })
	if i < 0 {
		return
	}
	m.waits[i].answer = &a.Answer
	if j := m.Jobs[0]; m.leased(j) {
		m.interrupt(j)
	} else {
		m.reviewWaits(j)
	}
}

// reviewWaits hands a job the answers that have come, and cancels the waits that it has no use for.
func (m *Machine) reviewWaits(j *job.Job) {
	m.waits = slices.DeleteFunc(m.waits, func(w wait) bool {
		strand := j.State.Strand(w.branch)
		wanted := strand != nil && strand.Status == job.Waiting && string(job.Marshal(strand.Await)) == w.await
		if wanted && w.answer != nil {
			j.State.Resolve(w.branch, *w.answer)
		} else if !wanted && w.answer == nil {
			m.commands = append(m.commands, CancelWait{w.number})
		}
		return !wanted || w.answer != nil
	})
}

// Fit returns an answer, or an error in its place if the job has no room for it.
func (m *Machine) Fit(answer job.Answer) job.Answer {
	if len(answer.Value) > 0 && job.PackedSize(job.Pack([]any{m.Run, answer})) > m.Spec.Limit.Bytes() {
		return job.Answer{Error: fmt.Sprintf("the job has no room for a result of %d KiB", len(answer.Value)>>10), Unkept: true}
	}
	return answer
}
