package console

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/hub/observe"
)

// connectorRow has no address, as that may be a secret.
type connectorRow struct {
	Name, Kind, Description string
	observe.Health
	// Retrying is the jobs, in any process, that retry a call to it. Partial is set if there may be more.
	Retrying []admin.JobSummary
	Partial  bool
}

type connectorsPage struct {
	Rows    []connectorRow
	Started time.Time
}

func (c *Console) connectors(ctx context.Context, _ url.Values) (page, error) {
	retrying, err := c.Hub.Jobs(ctx, admin.Filter{Status: job.Retrying, Limit: sampledJobs})
	p := connectorsPage{Started: observe.Started}
	for _, connector := range config.Sorted(c.Hub.Config().Connectors) {
		row := connectorRow{
			Name: connector.Name, Kind: connector.Kind, Description: connector.Description,
			Health: observe.HealthOf(connector.Name), Partial: retrying.Next != "",
		}
		for _, j := range retrying.Jobs {
			// A connector's errors begin with its name.
			if j.Error != nil && (j.Connector == row.Name || strings.HasPrefix(j.Error.Message, row.Name+" ") || strings.HasPrefix(j.Error.Message, row.Name+":")) {
				row.Retrying = append(row.Retrying, j)
			}
		}
		if row.Error == "" && len(row.Retrying) > 0 {
			row.Error, row.ErrorJob = row.Retrying[0].Error.Message, row.Retrying[0].ID
		}
		p.Rows = append(p.Rows, row)
	}
	return page{"Connectors", "connectors", p}, err
}

// State is the connector's health in a word.
func (r connectorRow) State() string {
	switch {
	case !r.FailingSince.IsZero(), r.Calls == 0 && len(r.Retrying) > 0:
		return "failing"
	case r.Calls == 0:
		return "unused"
	case len(r.Retrying) > 0 || slices.ContainsFunc(r.Latest, func(a observe.Attempt) bool { return a.Outcome != observe.OK }):
		return "mixed"
	}
	return "healthy"
}

// Median is that of the latest attempts, of which there must be one.
func (r connectorRow) Median() time.Duration {
	var times []time.Duration
	for _, attempt := range r.Latest {
		times = append(times, attempt.Took)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// Last is the latest attempt, of which there must be one.
func (r connectorRow) Last() observe.Attempt { return r.Latest[len(r.Latest)-1] }

// Succeeded counts those of the latest attempts that did.
func (r connectorRow) Succeeded() (n int) {
	for _, attempt := range r.Latest {
		if attempt.Outcome == observe.OK {
			n++
		}
	}
	return n
}
