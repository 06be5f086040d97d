package starter

import (
	"context"
	"errors"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// tendEvery is how often the queues are looked at, as one may need reviving.
const tendEvery = 3 * time.Second

// gates remembers the fingerprint of the rules that this process has seen to for each queue.
type gates struct {
	tending sync.Mutex
	rules   map[string]string
}

func (s *Starter) keepQueues(ctx context.Context) { s.keep(ctx, "queues", tendEvery, s.tendQueues) }

func (s *Starter) tendQueues(ctx context.Context) (err error) {
	s.gates.tending.Lock()
	defer s.gates.tending.Unlock()
	for _, q := range s.Config().Queues {
		err = errors.Join(err, s.tend(ctx, q))
	}
	return err
}

// tend revives a queue's workflow if that was terminated, and gives
// it the config's rules. It does that once for each change, so that two processes with different
// configs don't keep undoing each other.
func (s *Starter) tend(ctx context.Context, q *config.Queue) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	st, ref := s.parts.Store, s.queueRef(q.Name)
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
	if fingerprint := rules.Fingerprint(); err == nil && s.gates.rules[q.Name] != fingerprint {
		if summary.Rules != fingerprint || pending != nil {
			err = st.Tell(ctx, ref, &job.Notice{Rules: &rules})
		}
		if s.gates.rules == nil {
			s.gates.rules = map[string]string{}
		}
		if err == nil {
			s.gates.rules[q.Name] = fingerprint
		} else if store.SignalsFull(err) {
			return nil // only a worker can help, and this process may be about to start one
		}
	}
	return err
}
