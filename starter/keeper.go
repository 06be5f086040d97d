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

const (
	// tendEvery is how often a queue without limits is looked at, as only its pause makes jobs go through it.
	tendEvery = 400 * time.Millisecond
	// limitedEvery counts those looks between two at a queue with limits, which may need reviving.
	limitedEvery = 8
)

// gates remembers what was last seen of each queue.
type gates struct {
	// shut holds the queues that are paused, or may be.
	shut sync.Map
	// tending guards rules, the fingerprint that this process has seen to for each queue.
	tending sync.Mutex
	rules   map[string]string
}

func (g *gates) closed(queue string) bool {
	shut, known := g.shut.Load(queue)
	return !known || shut.(bool)
}

// keepQueues tends the queues until ctx ends.
func (s *Starter) keepQueues(ctx context.Context) {
	round := 0
	s.keep(ctx, "queues", tendEvery, func(ctx context.Context) error {
		round++
		return s.tendQueues(ctx, round%limitedEvery == 0)
	})
}

func (s *Starter) tendQueues(ctx context.Context, all bool) (err error) {
	s.gates.tending.Lock()
	defer s.gates.tending.Unlock()
	for _, q := range s.Config().Queues {
		if all || !q.Limited() {
			err = errors.Join(err, s.tend(ctx, q))
		}
	}
	return err
}

// tend learns whether a queue is paused, revives its workflow if that was terminated, and gives
// it the config's rules. It does that once for each change, so that two processes with different
// configs don't keep undoing each other.
func (s *Starter) tend(ctx context.Context, q *config.Queue) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	st, ref := s.parts.Store, s.queueRef(q.Name)
	description, err := st.Client.DescribeWorkflowExecution(ctx, ref.ID(), "")
	if store.NotFound(err) {
		s.gates.shut.Store(q.Name, false)
		return nil
	}
	var summary job.QueueSummary
	if err == nil {
		summary, err = store.Memo[job.QueueSummary](st, description.GetWorkflowExecutionInfo().GetMemo())
	}
	running := description.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
	// A queue that is behind with its signals may have a pause among them. Going through it is always right.
	pending := description.GetPendingWorkflowTask()
	behind := pending != nil && time.Since(pending.GetOriginalScheduledTime().AsTime()) > tendEvery/2
	s.gates.shut.Store(q.Name, err != nil || !running || behind || summary.Paused)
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
