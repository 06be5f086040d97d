package run

import (
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// Command is something that the workflow must do.
type Command interface{ command() }

type (
	// Execute starts a task. Its jobs are the machine's own, so it must be copied or encoded before the next Apply.
	Execute struct {
		job.Task
		// Local allows a local activity, which spares a new job three of its five commits.
		Local bool
		// Backlog names the connector in whose backlog the task is to wait, until a time at the latest.
		Backlog string
		Until   time.Time
	}
	// Interrupt ends a task that is only waiting to retry. An attempt in flight may finish.
	Interrupt struct{ Task int }
	// Wait gets a strand its answer, or wakes resting jobs.
	Wait struct {
		Number int
		Await  *job.Await
		Step   string
	}
	// CancelWait ends a wait that needs no answer any more.
	CancelWait struct{ Number int }
	// Notify tells the queue something. Notices must reach it in their order, and before the workflow ends.
	Notify struct{ job.Notice }
	// Forward passes a control on to the workflow that its job has moved to.
	Forward struct{ job.Control }
)

func (Execute) command()    {}
func (Interrupt) command()  {}
func (Wait) command()       {}
func (CancelWait) command() {}
func (Notify) command()     {}
func (Forward) command()    {}
