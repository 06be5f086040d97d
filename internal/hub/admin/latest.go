package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// JustEnded lists up to limit jobs whose workflows were the last to end. Unlike a list of the jobs
// that are done, it doesn't look into the shared workflows of a backlog.
func (ad *Admin) JustEnded(ctx context.Context, limit int) ([]JobSummary, error) {
	return ad.first(ctx, Filter{Limit: limit}, "ExecutionStatus = 'Completed'")
}

// first lists the first jobs that match both a filter and a further term of a query.
func (ad *Admin) first(ctx context.Context, filter Filter, term string) ([]JobSummary, error) {
	l := &lister{Admin: ad, filter: filter, limit: filter.Limit}
	query, err := ad.query(filter)
	if err == nil {
		err = l.more(ctx, query+" AND "+term)
	}
	return l.jobs, err
}

// IntegrationRuns returns an integration's latest runs, newest first: those that were asked for
// directly, and those among the latest jobs of the agents that have a step for it.
func (ad *Admin) IntegrationRuns(ctx context.Context, name string, limit int) (runs []*Job, err error) {
	listed, err := ad.possibleRuns(ctx, name, limit)
	for _, summary := range listed {
		if err != nil || len(runs) == limit {
			break
		}
		var j *Job
		if j, err = ad.Job(ctx, summary.ID); err == nil && (j.Agent == name || j.Integration != nil && j.Integration.Name == name) {
			runs = append(runs, j)
		} else if refusal.As(err) != nil {
			err = nil // it has expired
		}
	}
	return runs, err
}

func (ad *Admin) possibleRuns(ctx context.Context, name string, limit int) (jobs []JobSummary, err error) {
	// A failed record has the integration as its agent too.
	noRecords := fmt.Sprintf("(%[1]s IS NULL OR %[1]s != '%[2]s')", job.KeyAttribute.GetName(), job.FailedRecordKey)
	for _, agent := range slices.Compact(slices.Sorted(slices.Values(append(ad.config.Get().Integrators(name), name)))) {
		found, err := ad.first(ctx, Filter{Agent: agent, Limit: limit}, noRecords)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, found...)
	}
	slices.SortStableFunc(jobs, func(a, b JobSummary) int { return b.Accepted.Compare(a.Accepted) })
	return jobs, nil
}
