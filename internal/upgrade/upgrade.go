// Package upgrade finishes what release 0.1.0 has left: its Run workflows, which have Version 1.
//
// The workflow here is that release's, frozen so that its histories replay. It goes on waiting as it did: for
// a grant, a time, a message, a person or the user's own code. But it never runs a step again. The activities
// that it asks for that hand its jobs straight back, as their last checkpoint has them, with a mark that no old
// history holds. On that mark it continues as new, as soon as it is idle, with today's version of its jobs.
//
// Jobs keep their ids and cursors, so a step that was in flight is repeated under the key that it had.
// Nothing else in the hub knows of the old format.
package upgrade

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/undercover/undercover/internal/core/job"
)

// Version is that of the runs which this package takes.
const Version = 1

const (
	beginActivity   = "undercover.Begin"
	advanceActivity = "undercover.Advance"
	// handOverMark stands in a result in place of a job's id.
	handOverMark = "(hand over)"
)

// RegisterActivities registers those that old runs ask for.
func RegisterActivities(registry interface {
	RegisterActivityWithOptions(any, activity.RegisterOptions)
},
) {
	registry.RegisterActivityWithOptions(begin, activity.RegisterOptions{Name: beginActivity})
	registry.RegisterActivityWithOptions(advance, activity.RegisterOptions{Name: advanceActivity})
}

func begin(_ context.Context, t turn) (job.Payload, error) { return handBack(t, nil), nil }

func advance(ctx context.Context, input job.Payload) (job.Payload, error) {
	t, err := job.Unpack[turn](input)
	var checkpoint progress
	if err == nil && activity.HasHeartbeatDetails(ctx) {
		var details job.Payload
		if err = activity.GetHeartbeatDetails(ctx, &details); err == nil {
			checkpoint, err = job.Unpack[progress](details)
		}
	}
	if err != nil {
		return job.Payload{}, err
	}
	return handBack(t, checkpoint), nil
}

func handBack(t turn, checkpoint progress) job.Payload {
	result := progress{{Job: handOverMark}}
	for _, j := range slices.Concat(t.Sequences...) {
		back := update{Job: j.ID, State: j.State}
		if i := slices.IndexFunc(checkpoint, func(u update) bool { return u.Job == j.ID }); i >= 0 {
			back.State = checkpoint[i].whole(j.State.Cursor)
		}
		back.State.Seq++
		result = append(result, back)
	}
	return job.PackFor(t.Shared, result)
}
