package interp

import (
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// reserve is room that a job keeps for its records and errors.
const reserve = 96 << 10

// budget keeps a job small enough for Temporal to store. Measuring means compressing the job, so
// it does that only once enough has been added to use up the room that it last found.
type budget struct {
	plan *config.Plan
	job  *job.Job
	room int
}

func newBudget(plan *config.Plan, j *job.Job) budget {
	room := job.MaxPayloadBytes - reserve - len(plan.Stored) - j.Size()
	if reply := j.State.Reply; reply != nil {
		room -= len(reply.Body)
	}
	for _, f := range j.State.Cursor {
		room -= len(f.Input) + len(f.Items) + len(f.Last)
		for _, stored := range f.Values {
			room -= len(stored)
		}
		for _, stored := range f.Results {
			room -= len(stored)
		}
	}
	if len(j.State.Outbox) > 0 {
		room -= len(job.Marshal(j.State.Outbox))
	}
	return budget{plan, j, room}
}

// spend makes sure that the job has room for one more value.
func (b *budget) spend(stored value.Doc) error { return b.measure(b.job, stored) }

// replace is spend for the value that takes the place of the whole cursor.
func (b *budget) replace(stored value.Doc) error {
	ended := *b.job
	ended.State.Cursor, ended.State.Outbox = nil, nil
	return b.measure(&ended, stored)
}

func (b *budget) measure(j *job.Job, stored value.Doc) error {
	b.room -= len(stored)
	if b.room >= 0 {
		return nil
	}
	b.room = job.MaxPayloadBytes - reserve - job.PackedSize(job.Pack([]any{b.plan.Stored, j, stored}))
	if b.room >= 0 {
		return nil
	}
	return fmt.Errorf("the job has no room for %d KiB more: its event, the results that it keeps and the calls that it hasn't committed may take %d KiB once compressed. "+
		"A step without an id keeps no result", len(stored)>>10, (job.MaxPayloadBytes-reserve)>>10)
}
