package console

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

const (
	// sampledJobs is how many broken or retrying jobs are read to sum up their errors.
	sampledJobs = 500
	// mostTroubles bounds the findings for one status, and mostLines the details of one finding.
	mostTroubles = 8
	mostLines    = 3
)

// groups gathers jobs by a key, the largest group first.
func groups[K comparable](jobs []admin.JobSummary, key func(admin.JobSummary) K) (all [][]admin.JobSummary) {
	index := map[K]int{}
	for _, j := range jobs {
		i, known := index[key(j)]
		if !known {
			i = len(all)
			index[key(j)] = i
			all = append(all, nil)
		}
		all[i] = append(all[i], j)
	}
	slices.SortStableFunc(all, func(a, b []admin.JobSummary) int { return len(b) - len(a) })
	return all
}

// troubles sums up the broken or the retrying jobs by what made them, and counts them all.
func (c *Console) troubles(ctx context.Context, status job.Status) (findings []finding, total int, err error) {
	sample, err := c.Hub.Jobs(ctx, admin.Filter{Status: status, Limit: sampledJobs})
	partial := sample.Next != ""
	total = len(sample.Jobs)
	if partial && err == nil {
		total, err = c.Hub.Count(ctx, admin.Filter{Status: status})
	}
	rest, bySource := total, groups(sample.Jobs, sourceOf)
	for _, jobs := range bySource[:min(len(bySource), mostTroubles)] {
		from, count := sourceOf(jobs[0]), len(jobs)
		query := url.Values{"status": {string(status)}, from.Kind: {from.Name}}
		if partial && err == nil {
			count, err = c.count(ctx, query)
		}
		findings = append(findings, trouble(query, jobs, count))
		rest -= count
	}
	if rest > 0 {
		findings = append(findings, finding{
			Level: level(status), Stamp: string(status), Title: counted(rest, "other job"),
			Link: jobsLink("status", string(status)), LinkLabel: "List all",
		})
	}
	return findings, total, err
}

func (c *Console) count(ctx context.Context, query url.Values) (int, error) {
	filter, err := admin.ParseFilter(query)
	if err != nil {
		return 0, err
	}
	return c.Hub.Count(ctx, filter)
}

// trouble tells of count jobs with one source and status, of which jobs are the newest.
func trouble(query url.Values, jobs []admin.JobSummary, count int) finding {
	status := query.Get("status")
	f := finding{
		Level: level(status), Stamp: status, Title: fmt.Sprintf("%s: %s", sourceOf(jobs[0]), counted(count, "job")),
		Link: listLink(query), LinkLabel: "List them", Actions: []action{requeueAll(query, exactly(count))},
	}
	oldest := slices.MinFunc(jobs, func(a, b admin.JobSummary) int { return a.Accepted.Compare(b.Accepted) })
	switch {
	case count == 1:
		f.Advice, f.Link, f.LinkLabel = "It began "+relative(oldest.Accepted)+".", link("jobs", oldest.ID), "Open it"
		f.Actions = jobActions(oldest.ID, job.Status(status))[:1]
	case count > len(jobs):
		f.Advice = "These are the errors of the newest " + number(len(jobs)) + "."
	default:
		f.Advice = "The oldest began " + relative(oldest.Accepted) + "."
	}
	byError, rest := groups(jobs, errorOf), len(jobs)
	for _, alike := range byError[:min(len(byError), mostLines)] {
		f.Lines = append(f.Lines, line{errorOf(alike[0]), link("jobs", alike[0].ID), len(alike)})
		rest -= len(alike)
	}
	if rest > 0 {
		f.Lines = append(f.Lines, line{"other errors", f.Link, rest})
	}
	return f
}

func errorOf(j admin.JobSummary) string {
	if j.Error == nil {
		return "no error was recorded"
	}
	return j.Error.Message
}
