package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
)

// JustEnded lists up to limit jobs whose workflows were the last to end. Unlike a list of the jobs
// that are done, it doesn't look into the shared workflows of a backlog.
func (s *Starter) JustEnded(ctx context.Context, limit int) ([]JobSummary, error) {
	return s.first(ctx, Filter{Limit: limit}, "ExecutionStatus = 'Completed'")
}

// first lists the first jobs that match both a filter and a further term of a query.
func (s *Starter) first(ctx context.Context, filter Filter, term string) ([]JobSummary, error) {
	l := &lister{Starter: s, filter: filter, limit: filter.Limit}
	query, err := s.query(filter)
	if err == nil {
		err = l.more(ctx, query+" AND "+term)
	}
	return l.jobs, err
}

// IntegrationRuns returns an integration's latest runs, newest first: those that were asked for
// directly, and those among the latest jobs of the agents that have a step for it.
func (s *Starter) IntegrationRuns(ctx context.Context, name string, limit int) (runs []*Job, err error) {
	listed, err := s.possibleRuns(ctx, name, limit)
	for _, summary := range listed {
		if err != nil || len(runs) == limit {
			break
		}
		var j *Job
		if j, err = s.Job(ctx, summary.ID); err == nil && (j.Agent == name || j.Integration != nil && j.Integration.Name == name) {
			runs = append(runs, j)
		} else if _, expired := errors.AsType[*Refusal](err); expired {
			err = nil
		}
	}
	return runs, err
}

func (s *Starter) possibleRuns(ctx context.Context, name string, limit int) (jobs []JobSummary, err error) {
	// A failed record has the integration as its agent too.
	noRecords := fmt.Sprintf("(%[1]s IS NULL OR %[1]s != '%[2]s')", job.KeyAttribute.GetName(), job.FailedRecordKey)
	for _, agent := range slices.Compact(slices.Sorted(slices.Values(append(s.Config().Integrators(name), name)))) {
		found, err := s.first(ctx, Filter{Agent: agent, Limit: limit}, noRecords)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, found...)
	}
	slices.SortStableFunc(jobs, func(a, b JobSummary) int { return b.Accepted.Compare(a.Accepted) })
	return jobs, nil
}
