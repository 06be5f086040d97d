package store

import (
	"context"
	"maps"
	"slices"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/mailbox"
)

// ReviveMailbox starts a mailbox's workflow again with what it held, if its latest run was terminated.
func (s *Store) ReviveMailbox(ctx context.Context, id string) error {
	state, terminated, err := s.readMailbox(ctx, id)
	if err != nil || !terminated {
		return err
	}
	return s.ensure(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: string(s.Hub)}, job.MailboxWorkflow, state)
}

// readMailbox rebuilds what a mailbox holds from its latest run's history.
func (s *Store) readMailbox(ctx context.Context, id string) (state job.MailboxState, terminated bool, err error) {
	r := &mailboxReader{store: s, underWay: map[int64]job.Subscription{}, offers: map[string]job.Post{}, keeping: map[int64]string{}}
	for event, err := range s.events(ctx, id) {
		if err == nil {
			err = r.read(event)
		}
		switch kind := event.GetEventType(); {
		case NotFound(err), kind == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
			return state, false, nil
		case err != nil:
			return state, false, err
		case kind == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
			return s.readMailbox(ctx, id)
		case kind == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED:
			terminated = true
		}
	}
	// The server drops the signals that a terminated workflow had yet to send, so those waits go on.
	for _, event := range slices.Sorted(maps.Keys(r.underWay)) {
		r.box.Subscribe(r.underWay[event])
	}
	return r.box.MailboxState, terminated, nil
}

// mailboxReader does to a mailbox what its workflow did.
type mailboxReader struct {
	store *Store
	box   mailbox.Box
	// now is the workflow's time: when its latest task started.
	now time.Time
	// underWay holds the subscriptions whose message isn't known to have arrived, by the event that sent it.
	underWay map[int64]job.Subscription
	// offers are the large messages, and keeping has the id that each update to keep one is for, by its event.
	offers  map[string]job.Post
	keeping map[int64]string
}

func (r *mailboxReader) read(event *historypb.HistoryEvent) (err error) {
	switch event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		r.box.MailboxState, err = job.Decode[job.MailboxState](r.store.Converter, event.GetWorkflowExecutionStartedEventAttributes().GetInput())
	case enumspb.EVENT_TYPE_WORKFLOW_TASK_STARTED:
		r.now = event.GetEventTime().AsTime()
	case enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
		r.box.Sweep(r.now)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		r.tell(signal.GetSignalName(), signal.GetInput())
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_ACCEPTED:
		update := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput()
		r.tell(update.GetName(), update.GetArgs())
		if update.GetName() == job.KeepUpdate {
			offer, _ := job.Decode[job.Offer](r.store.Converter, update.GetArgs()) // one that can't be read is for no message
			r.keeping[event.GetEventId()] = offer.ID
		}
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_COMPLETED:
		completed := event.GetWorkflowExecutionUpdateCompletedEventAttributes()
		if post, offered := r.offers[r.keeping[completed.GetAcceptedEventId()]]; offered && completed.GetOutcome().GetFailure() == nil {
			r.box.Post(post)
		}
	case enumspb.EVENT_TYPE_SIGNAL_EXTERNAL_WORKFLOW_EXECUTION_INITIATED:
		sent := event.GetSignalExternalWorkflowExecutionInitiatedEventAttributes()
		if ended, found := r.box.Unsubscribe(sent.GetWorkflowExecution().GetWorkflowId(), sent.GetSignalName()); found {
			r.underWay[event.GetEventId()] = ended
		}
	case enumspb.EVENT_TYPE_EXTERNAL_WORKFLOW_EXECUTION_SIGNALED:
		delete(r.underWay, event.GetExternalWorkflowExecutionSignaledEventAttributes().GetInitiatedEventId())
	case enumspb.EVENT_TYPE_SIGNAL_EXTERNAL_WORKFLOW_EXECUTION_FAILED:
		delete(r.underWay, event.GetSignalExternalWorkflowExecutionFailedEventAttributes().GetInitiatedEventId())
	default:
	}
	return err
}

// tell applies a signal or an update. Like the workflow, it passes over one that can't be read.
func (r *mailboxReader) tell(name string, input *commonpb.Payloads) {
	switch name {
	case job.SubscribeSignal:
		if subscription, err := job.Decode[job.Subscription](r.store.Converter, input); err == nil {
			r.box.Subscribe(subscription)
		}
	case job.ExpectSignal:
		if post, err := job.Decode[job.Post](r.store.Converter, input); err == nil {
			r.box.Expect(post)
		}
	case job.OfferSignal:
		if post, err := job.Decode[job.Post](r.store.Converter, input); err == nil {
			r.offers[post.ID] = post
		}
	case job.PostUpdate:
		if post, err := job.Decode[job.Post](r.store.Converter, input); err == nil {
			r.box.Post(post)
		}
	case job.ClaimUpdate:
		if claim, err := job.Decode[job.Claim](r.store.Converter, input); err == nil {
			r.box.Claim(claim, r.now)
		}
	}
}
