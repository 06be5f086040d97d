package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// collectAttempts bounds the wait for a message that is on its way. It counts attempts rather
// than time, so that an outage uses none of it.
const collectAttempts = int32(10 * time.Minute / job.CollectEvery)

// Collect ends a wait whose time has run out, with the message that came in time or with null.
// While the job of such a message is still under way, it fails to be tried again.
func (a *Activities) Collect(ctx context.Context, input job.Payload) (job.Payload, error) {
	wanted, err := job.Unpack[job.Wanted](input)
	if err != nil {
		return job.Payload{}, err
	}
	collection, err := a.Store.Collect(ctx, wanted)
	if err != nil || len(collection.Expected) == 0 || activity.GetInfo(ctx).Attempt > collectAttempts {
		return job.Pack(collection.Post), err
	}
	for _, id := range collection.Expected {
		_, j, err := a.Store.Find(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNoJob) {
			return job.Payload{}, err
		}
		if j != nil && !j.State.Status.Stopped() {
			return job.Payload{}, tryAgain("a message came in time, and its job " + id + " is still " + string(j.State.Status))
		}
	}
	// One of those jobs may have posted just before it stopped.
	collection, err = a.Store.Collect(ctx, wanted)
	return job.Pack(collection.Post), err
}

// tryAgain is the error of an activity that has nothing wrong with it, and is only early.
func tryAgain(reason string) error {
	return temporal.NewApplicationErrorWithOptions(reason, "NotYet", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}
