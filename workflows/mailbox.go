package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/internal/core/await"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/mailbox"
)

const (
	// shortestLife covers the update that starts a mailbox, which may come a task later than the start.
	shortestLife = 10 * time.Second
	// Deliveries go out in rounds, well inside Temporal's limits on pending signals and on one task's size.
	roundDeliveries = 500
	roundBytes      = 1 << 20
)

var errMailboxFull = temporal.NewApplicationError("the messages kept for this correlation value fill their mailbox", "MailboxFull")

// postOffice is the state of a Mailbox workflow.
type postOffice struct {
	box mailbox.Box
	// offers are large messages that it hasn't been asked to keep yet. They last for one run.
	offers     map[string]job.Post
	changed    bool
	delivering int
}

// Mailbox keeps one agent's messages for one correlation value, and hands them to the workflows
// that wait. It ends when it holds nothing, and can't be cancelled.
func Mailbox(ctx workflow.Context, input job.Payload) error {
	state, err := job.Unpack[job.MailboxState](input)
	if err != nil {
		return err
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	o := &postOffice{box: mailbox.Box{MailboxState: state}, offers: map[string]job.Post{}}
	if err := o.handleUpdates(ctx); err != nil {
		return err
	}
	earliestEnd := workflow.Now(ctx).Add(shortestLife)
	for sweep := (await.Alarm{}); ; {
		o.changed = false
		o.takeSignals(ctx)
		now, grown := workflow.Now(ctx), workflow.GetInfo(ctx).GetContinueAsNewSuggested()
		if o.delivering == 0 && !grown {
			o.deliver(ctx)
		}
		next := o.box.Sweep(now)
		if o.delivering == 0 && workflow.AllHandlersFinished(ctx) {
			if next.IsZero() && !now.Before(earliestEnd) {
				return nil
			}
			if grown {
				return workflow.NewContinueAsNewError(ctx, job.MailboxWorkflow, job.Pack(o.box.MailboxState))
			}
		}
		if next.IsZero() && now.Before(earliestEnd) {
			next = earliestEnd
		}
		sweep.Set(ctx, next)
		if err := workflow.Await(ctx, func() bool {
			return o.changed || await.Signalled(ctx, job.SubscribeSignal, job.ExpectSignal, job.OfferSignal) || sweep.Rung()
		}); err != nil {
			return err
		}
	}
}

func (o *postOffice) takeSignals(ctx workflow.Context) {
	o.box.Subscribe(await.Drain[job.Subscription](ctx, job.SubscribeSignal)...)
	o.box.Expect(await.Drain[job.Post](ctx, job.ExpectSignal)...)
	for _, post := range await.Drain[job.Post](ctx, job.OfferSignal) {
		o.offers[post.ID] = post
	}
}

func (o *postOffice) handleUpdates(ctx workflow.Context) error {
	// A post that the validator refuses leaves nothing in the history, however often it is tried.
	if err := workflow.SetUpdateHandlerWithOptions(ctx, job.PostUpdate, o.post, workflow.UpdateHandlerOptions{Validator: o.hasRoom}); err != nil {
		return err
	}
	if err := workflow.SetUpdateHandler(ctx, job.KeepUpdate, o.keep); err != nil {
		return err
	}
	if err := workflow.SetUpdateHandler(ctx, job.CollectUpdate, o.collect); err != nil {
		return err
	}
	return workflow.SetUpdateHandler(ctx, job.ClaimUpdate, o.claim)
}

func (o *postOffice) hasRoom(input job.Payload) error {
	post, err := job.Unpack[job.Post](input)
	if err == nil && !o.box.Fits(post) {
		return errMailboxFull
	}
	return err
}

func (o *postOffice) post(_ workflow.Context, input job.Payload) error {
	o.changed = true
	post, err := job.Unpack[job.Post](input)
	if err == nil {
		o.box.Post(post)
	}
	return err
}

func (o *postOffice) keep(ctx workflow.Context, input job.Payload) (bool, error) {
	o.changed = true
	o.takeSignals(ctx)
	offer, err := job.Unpack[job.Offer](input)
	post, offered := o.offers[offer.ID]
	delete(o.offers, offer.ID)
	switch {
	case err != nil || o.box.Holds(offer.ID):
		return true, err
	case offered && o.box.Fits(post):
		o.box.Post(post)
		return true, nil
	case !offered && o.box.HasRoom(offer.Size):
		return false, nil
	}
	return false, errMailboxFull
}

func (o *postOffice) collect(ctx workflow.Context, input job.Payload) (job.Payload, error) {
	o.changed = true
	o.takeSignals(ctx) // a handler may run before the main loop has
	wanted, err := job.Unpack[job.Wanted](input)
	return job.Pack(o.box.Collect(wanted)), err
}

func (o *postOffice) claim(ctx workflow.Context, input job.Payload) (string, error) {
	o.changed = true
	claim, err := job.Unpack[job.Claim](input)
	if err != nil {
		return "", err
	}
	return o.box.Claim(claim, workflow.Now(ctx)), nil
}

// deliver sends one round of messages.
func (o *postOffice) deliver(ctx workflow.Context) {
	size := 0
	o.box.Deliver(func(s job.Subscription, post job.Post) bool {
		if o.delivering == roundDeliveries || size >= roundBytes {
			return false
		}
		delivery := job.Pack(post)
		sent := workflow.SignalExternalWorkflow(ctx, s.Workflow, "", s.Signal(), delivery)
		size += job.PackedSize(delivery)
		o.delivering++
		workflow.Go(ctx, func(ctx workflow.Context) {
			_ = sent.Get(ctx, nil) // fails only if the workflow has ended
			o.delivering--
			o.changed = true
		})
		return true
	})
}
