package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/observe"
	"github.com/undercover/undercover/internal/hub/refusal"
)

const (
	// maxStoredEvent leaves a job some room for its steps' results.
	maxStoredEvent = job.MaxPayloadBytes - 200<<10
	// patience is how long an event waits for room before it is refused.
	patience = 2 * time.Second
)

// Submission is one or more events for the same agents, as the reader of a format hands them over.
type Submission struct {
	// Config is the one that Agents are from.
	Config   *config.Config
	Agents   []*config.Agent
	Arrivals []*interp.Arrival
	// Caller sent them, or is nil. Trusted skips the check of roles, for what the hub makes itself.
	Caller  *config.Caller
	Trusted bool
	// Queue overrides the agents' queue.
	Queue string
	// Batch is set for a format that carries many events, and BatchKey is then the key against
	// duplicates of all of them together.
	Batch    bool
	BatchKey string
	// Parent is the job that makes these. Its keys are kept apart from senders'.
	Parent *job.Job
	// Alone gives each job a workflow of its own, whatever the load.
	Alone bool
}

// Receipt says what became of an event for one agent.
type Receipt struct {
	ID     string     `json:"id"`
	Agent  string     `json:"agent,omitzero"`
	Status job.Status `json:"status"`
	// Duplicate is set if an earlier event with the same key made the job.
	Duplicate bool `json:"duplicate"`
	// Output and Error are filled in by Wait.
	Output value.Doc    `json:"output,omitzero"`
	Error  *job.Failure `json:"error,omitzero"`
	// Reply is the job's answer to its sender, once Wait has seen one.
	Reply *job.Reply `json:"-"`

	accepted *job.Job
}

// Accepted returns a receipt's job as it was stored.
func Accepted(r Receipt) *job.Job { return r.accepted }

// item is a job on its way into Temporal.
type item struct {
	spec    *job.Spec
	job     *job.Job
	receipt *Receipt
	// size is the job's as it was submitted.
	size int
	// scope keeps its key apart from other senders'. A job has its own key unless it is inBatch.
	scope   string
	inBatch bool
	// alone is set if it may not share a workflow.
	alone bool
	// correlated is its agent, if that posts a message.
	correlated *config.Agent
	// claim is for its own key, if it has one. It is made when the item is first put into a workflow.
	claim *keys.Claim
}

// Submit stores events as jobs, and returns once they are on disk. Receipts are in the order of
// the events, and for each event in that of the agents. A refusal means that nothing was started.
func (in *Intake) Submit(ctx context.Context, sub Submission) ([]Receipt, error) {
	agents, err := sub.agents()
	if err != nil {
		return nil, err
	}
	var items []*item
	specs := make([]*job.Spec, len(agents))
	for n, arrival := range sub.Arrivals {
		for i, a := range agents {
			it, err := in.admit(&sub, a, arrival, &specs[i])
			if refused := refusal.As(err); refused != nil && sub.Batch {
				refused.Message = fmt.Sprintf("Event %d: %s", n+1, refused.Message)
			}
			if err != nil {
				return nil, err
			} else if it != nil {
				items = append(items, it)
			}
		}
	}
	return in.submit(ctx, items, !sub.Trusted)
}

// Check returns the refusal that Submit would give whatever the events are.
func (sub *Submission) Check() error {
	_, err := sub.agents()
	return err
}

// agents returns those that the caller may start and that are enabled, or why there are none.
func (sub *Submission) agents() ([]*config.Agent, error) {
	if sub.Queue != "" && sub.Config.Queues[sub.Queue] == nil {
		return nil, refusal.New(refusal.Unfit, "There is no queue %q.%s", sub.Queue, suggest.Hint(sub.Queue, config.Names(sub.Config.Queues)))
	}
	agents := slices.DeleteFunc(slices.Clone(sub.Agents), func(a *config.Agent) bool { return !sub.Trusted && !sub.Config.Admits(a, sub.Caller) })
	switch {
	case len(agents) == 0 && sub.Caller == nil:
		return nil, refusal.New(refusal.Unauthenticated, "The credentials are missing or wrong.")
	case len(agents) == 0:
		return nil, refusal.New(refusal.Forbidden, "The caller %q has no role that allows this.", sub.Caller.Name)
	}
	name := agents[0].Name
	if agents = slices.DeleteFunc(agents, func(a *config.Agent) bool { return !a.IsEnabled() }); len(agents) == 0 {
		return nil, refusal.New(refusal.Conflict, "The agent %q is disabled.", name)
	}
	return agents, nil
}

// admit makes the item for one event and one agent, or nil if the agent doesn't want the event.
// Items of one agent in one request share spec, and so may share a workflow.
func (in *Intake) admit(sub *Submission, a *config.Agent, arrival *interp.Arrival, spec **job.Spec) (*item, error) {
	if sub.Caller != nil {
		arrival.Event.Caller = sub.Caller.Name
	}
	j, err := interp.Admit(a, arrival)
	if err != nil {
		return nil, refusal.New(refusal.Unfit, "The event doesn't fit the agent %q: %v.", a.Name, err)
	} else if j == nil {
		return nil, nil
	}
	queue := sub.Config.Queues[cmp.Or(sub.Queue, a.Queue)]
	if *spec == nil {
		*spec = in.spec(queue, a.OrderBy != nil, a.Plan)
		(*spec).Agent = a.Name
	}
	it := &item{spec: *spec, job: j, scope: "caller/" + arrival.Event.Caller, alone: sub.Alone || !queue.Shares()}
	it.alone = it.alone || j.Key != "" && !in.keyTable
	if a.Correlate != nil {
		it.correlated = a
	}
	if j.Key == "" && sub.BatchKey != "" {
		j.Key, it.inBatch = sub.BatchKey, true
	}
	if sub.Parent != nil {
		j.Parent, j.Depth = sub.Parent.ID, sub.Parent.Depth+1
		if j.Key == arrival.Key {
			it.scope = "hub"
		}
	}
	return it, it.fits()
}

// spec describes the jobs that run a plan on a queue. ordered says whether they may have a lane.
func (in *Intake) spec(queue *config.Queue, ordered bool, plan *config.Plan) *job.Spec {
	return &job.Spec{
		Queue: queue.Name, Hub: in.hub, Sync: queue.Sync(), OnBroken: queue.OnBroken, Plan: plan.Stored,
		Ticketed: ordered || queue.Limited() || !in.store.Open(queue.Name, time.Second), Limit: in.limit,
	}
}

// Fits refuses a job that is too large to store with its plan.
func Fits(spec *job.Spec, j *job.Job) error { return (&item{spec: spec, job: j}).fits() }

func (it *item) fits() error {
	most := it.spec.Limit.Scale(maxStoredEvent)
	// Escaping can make text six times as long, and half of that compresses away.
	size := it.job.Size() + len(it.spec.Plan)
	if it.alone = it.alone || size >= most/8; size < most/3 {
		return nil
	}
	if size := job.PackedSize(job.Pack(job.Run{Spec: *it.spec, Jobs: []*job.Job{it.job}})); size > most {
		return refusal.New(refusal.TooLarge, "The event takes %d KiB once compressed, and Temporal can store %d. Send a reference to the data instead.",
			size>>10, most>>10)
	}
	return nil
}

// submit stores items. With pushBack it refuses them if the process has too much in hand.
func (in *Intake) submit(ctx context.Context, items []*item, pushBack bool) ([]Receipt, error) {
	receipts := make([]Receipt, len(items))
	for i, it := range items {
		it.job.Trace = observe.TraceOf(ctx)
		if it.spec.Ticketed {
			it.job.State.Status, it.job.Place.InQueue = job.Queued, true
		}
		receipts[i] = Receipt{Agent: it.spec.Agent, Status: it.job.State.Status, accepted: it.job}
		it.receipt = &receipts[i]
		if pushBack {
			if err := in.awaitRoom(ctx, it.spec.Owner()); err != nil {
				return nil, err
			}
		}
	}
	if len(items) == 0 {
		return receipts, nil
	}
	size := 0
	for _, it := range items {
		it.size = it.job.Size()
		size += it.size
		if it.size >= load.LargeBytes {
			in.Ordinary.Spend(it.size)
		}
	}
	defer in.load.Reserve(items[0].spec.Owner(), 1, size/4)() // it has fewer copies than when it runs
	if err := in.place(ctx, items); err != nil {
		return nil, err
	}
	for _, it := range items {
		if !it.receipt.Duplicate {
			observe.Accepted(it.spec, it.job)
		}
	}
	return receipts, nil
}

func (in *Intake) awaitRoom(ctx context.Context, agent string) error {
	if in.load.Full(agent) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if in.load.Wait(ctx, agent) != nil {
		return refusal.New(refusal.Overloaded, "The hub has as many jobs in hand as it can hold. Send the event again shortly.")
	}
	return nil
}
