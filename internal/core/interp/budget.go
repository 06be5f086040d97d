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
	// most is what the job may take, and room is what it was last found to have left.
	most, room int
}

func newBudget(plan *config.Plan, j *job.Job, limit job.Limit) budget {
	most := limit.Scale(job.MaxPayloadBytes - reserve)
	room := most - len(plan.Stored) - j.Size()
	if reply := j.State.Reply; reply != nil {
		room -= len(reply.Body)
	}
	for _, strand := range j.State.Strands {
		for _, f := range strand.Cursor {
			room -= frameBytes(f)
		}
	}
	if len(j.State.Outbox) > 0 {
		room -= len(job.Marshal(j.State.Outbox))
	}
	return budget{plan, j, most, room}
}

func frameBytes(f job.Frame) int {
	size := len(f.Input) + len(f.Items) + len(f.Last)
	for _, stored := range f.Values {
		size += len(stored)
	}
	for _, stored := range f.Results {
		size += len(stored)
	}
	return size
}

// spend makes sure that the job has room for one more value.
func (b *budget) spend(stored value.Doc) error { return b.measure(b.job, stored) }

// replace is spend for the value that takes the place of the whole cursor.
func (b *budget) replace(stored value.Doc) error {
	ended := *b.job
	ended.State.Strands, ended.State.Outbox = nil, nil
	return b.measure(&ended, stored)
}

func (b *budget) measure(j *job.Job, stored value.Doc) error {
	b.room -= len(stored)
	if b.room >= 0 {
		return nil
	}
	b.room = b.most - job.PackedSize(job.Pack([]any{b.plan.Stored, j, stored}))
	if b.room >= 0 {
		return nil
	}
	return fmt.Errorf("the job has no room for %d KiB more: its event, the results that it keeps and the calls that it hasn't committed may take %d KiB once compressed. "+
		"A step without an id keeps no result", len(stored)>>10, b.most>>10)
}
