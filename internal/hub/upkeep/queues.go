package upkeep

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// tendEvery is how often the queues are looked at, as one may need reviving.
const tendEvery = 3 * time.Second

// Sync brings the queues in step with the config.
func (u *Upkeep) Sync(ctx context.Context) (err error) {
	u.tending.Lock()
	defer u.tending.Unlock()
	for _, q := range u.config.Get().Queues {
		err = errors.Join(err, u.tend(ctx, q))
	}
	return err
}

// tend revives a queue's workflow if that was terminated, and gives
// it the config's rules. It does that once for each change, so that two processes with different
// configs don't keep undoing each other.
func (u *Upkeep) tend(ctx context.Context, q *config.Queue) error {
	ctx, cancel := context.WithTimeout(ctx, store.RequestTimeout)
	defer cancel()
	st, ref := u.store, job.QueueRef{Hub: u.store.Hub, Name: q.Name}
	description, err := st.Client.DescribeWorkflowExecution(ctx, ref.ID(), "")
	if store.NotFound(err) {
		return nil
	}
	var summary job.QueueSummary
	if err == nil {
		summary, err = store.Memo[job.QueueSummary](st, description.GetWorkflowExecutionInfo().GetMemo())
	}
	running := description.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
	pending := description.GetPendingWorkflowTask()
	if err == nil && !running {
		err = st.Revive(ctx, ref)
	}
	rules := q.Rules(time.Now())
	if fingerprint := rules.Fingerprint(); err == nil && u.rules[q.Name] != fingerprint {
		if summary.Rules != fingerprint || pending != nil {
			err = st.Tell(ctx, ref, &job.Notice{Rules: &rules})
		}
		if err == nil {
			u.rules[q.Name] = fingerprint
		} else if store.SignalsFull(err) {
			return nil // only a worker can help, and this process may be about to start one
		}
	}
	return err
}
