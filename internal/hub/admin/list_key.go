package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
	"github.com/undercover/undercover/internal/hub/store"
)

// sharingWithKey lists the jobs in shared workflows that have the filter's key as their own, newest first.
// Temporal's lists don't know those keys.
func (ad *Admin) sharingWithKey(ctx context.Context, f Filter) (jobs []JobSummary, _ error) {
	if f.Key == "" {
		return nil, nil
	}
	claims := []keys.Claim{{Digest: keys.Digest(f.Key)}}
	for connector := range ad.config.Get().Connectors {
		claims = append(claims, keys.For(connector, job.OutboxScope, f.Key))
	}
	holders, err := ad.store.Holders(ctx, claims)
	if err != nil && !store.NotFound(err) {
		return nil, err
	}
	for _, holder := range holders {
		record, j, err := ad.store.Find(ctx, holder.Job)
		if errors.Is(err, store.ErrNoJob) {
			continue
		} else if err != nil {
			return nil, err
		}
		if summary := summarize(record.Run, j); record.Run.Shared() && record.Run.Spec.Hub == ad.store.Hub && f.matches(summary) {
			jobs = append(jobs, summary)
		}
	}
	slices.SortStableFunc(jobs, func(a, b JobSummary) int { return b.Accepted.Compare(a.Accepted) })
	return jobs, nil
}

func (f Filter) matches(j JobSummary) bool {
	is := func(wanted, text string) bool { return wanted == "" || wanted == text }
	return is(string(f.Status), string(j.Status)) && is(f.Agent, j.Agent) && is(f.Queue, j.Queue) && is(f.Connector, j.Connector) &&
		is(f.Parent, j.Parent) && is(f.Key, j.Key) && !j.Accepted.Before(f.Since)
}
