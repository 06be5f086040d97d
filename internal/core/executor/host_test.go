package executor_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/executor"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// steps is the number of effects that each job has.
const steps = 3

var errCrash = errors.New("the process has died")

// host keeps what Temporal would, and a log of all that an attempt does to the world.
type host struct {
	// before is called ahead of each entry in the log. Its error takes the entry's place.
	before func(entry string) error
	// outcomes gives the status that an effect leaves its job in, if that isn't success.
	outcomes        map[string]job.Status
	paused, crowded bool

	mu         sync.Mutex
	log        []string
	checkpoint job.Progress
	reported   job.Progress
	moved      []string
}

func (h *host) do(entry string, keep func()) error {
	if h.before != nil {
		if err := h.before(entry); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log = append(h.log, entry)
	keep()
	return nil
}

// takeLog returns the entries since it was last called.
func (h *host) takeLog() (log []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	log, h.log = h.log, nil
	return log
}

func (h *host) effects() []string {
	return slices.DeleteFunc(slices.Clone(h.log), func(entry string) bool { return !strings.Contains(entry, ".") })
}

func progressOf(updates []value.Doc) job.Progress {
	progress, err := job.Unpack[job.Progress](job.PackList(false, updates))
	if err != nil {
		panic(err)
	}
	return progress
}

func (h *host) Checkpoint(_ context.Context, updates []value.Doc) error {
	return h.do("checkpoint", func() { h.checkpoint = progressOf(updates) })
}

func (h *host) Report(_ context.Context, updates []value.Doc) error {
	return h.do("report", func() { h.reported = append(h.reported, progressOf(updates)...) })
}

func (h *host) Move(_ context.Context, j *job.Job) error {
	return h.do("move "+j.ID, func() { h.moved = append(h.moved, j.ID) })
}

func (h *host) Moved(_ context.Context, id string) (bool, error) {
	return slices.Contains(h.moved, id), nil
}
func (h *host) Crowded() bool                                   { return h.crowded }
func (h *host) MayBegin() bool                                  { return !h.paused }
func (*host) BackSince(string, time.Time) bool                  { return false }
func (*host) Admit(context.Context, []*job.Job) (func(), error) { return func() {}, nil }
func (h *host) Stepper(j *job.Job, _ bool) executor.Stepper     { return stepper{h, j} }

type stepper struct {
	*host
	job *job.Job
}

func (stepper) Repeating() bool { return false }

// Advance logs an effect as the job's id and the step's number, such as a.0.
func (s stepper) Advance(ctx context.Context) error {
	state := &s.job.State
	strand := &state.Strands[0]
	if strand.Cursor == nil {
		strand.Cursor = []job.Frame{{}}
	}
	effect := fmt.Sprint(s.job.ID, ".", strand.Cursor[0].Step)
	if err := cmp.Or(ctx.Err(), s.do(effect, func() {}), ctx.Err()); err != nil {
		return err
	}
	state.Seq++
	strand.Status, strand.Tries.Next = cmp.Or(s.outcomes[effect], job.Running), time.Now().Add(time.Minute)
	if strand.Status == job.Running {
		strand.Cursor[0].Step++
	}
	if state.Settle(); strand.Cursor[0].Step == steps {
		state.Status, state.Strands = job.Done, nil
	}
	return nil
}

// attempt is one of a shared task. As a grant leaves them, all but the first job of a sequence are queued.
func (h *host) attempt(sequences ...string) executor.Attempt {
	task := job.Task{Number: 1, Shared: true, Room: 1 << 20}
	for _, ids := range sequences {
		var jobs []*job.Job
		for i, id := range strings.Fields(ids) {
			jobs = append(jobs, &job.Job{ID: id, State: job.NewState("")})
			if i > 0 {
				jobs[i].State.Status = job.Queued
			}
		}
		task.Sequences = append(task.Sequences, jobs)
	}
	return executor.Attempt{Task: task, Host: h, Checkpoint: h.checkpoint}
}

// statuses says how an attempt has released its jobs.
func statuses(progress job.Progress) map[string]job.Status {
	byJob := map[string]job.Status{}
	for _, update := range progress {
		byJob[update.Job] = update.State.Status
	}
	return byJob
}
