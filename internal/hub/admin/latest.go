package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// JustEnded lists up to limit jobs whose workflows were the last to end. Unlike a list of the jobs
// that are done, it doesn't look into the shared workflows of a backlog.
func (ad *Admin) JustEnded(ctx context.Context, limit int) ([]JobSummary, error) {
	l := ad.lister(Filter{Limit: limit}, strings.Join(append(ad.terms(Filter{}), "ExecutionStatus = 'Completed'"), " AND "))
	err := l.fill(ctx)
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
		filter := Filter{Agent: agent, Limit: limit}
		query, _ := ad.query(filter) // only a status can be wrong
		l := ad.lister(filter, query+" AND "+noRecords)
		if err := l.fill(ctx); err != nil {
			return nil, err
		}
		jobs = append(jobs, l.jobs...)
	}
	slices.SortStableFunc(jobs, func(a, b JobSummary) int { return b.Accepted.Compare(a.Accepted) })
	return jobs, nil
}
