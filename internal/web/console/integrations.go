package console

import (
	"context"
	"net/url"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

const runsInBrief = 5

type integrationRow struct {
	*config.Integration
	Name string
	// Agents have a step that runs it.
	Agents []string
	Run    action
	Runs   []*admin.Job
}

func (c *Console) integrations(ctx context.Context, _ url.Values) (page, error) {
	cfg := c.Hub.Config()
	rows := make([]integrationRow, len(cfg.Integrations))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(4)
	for i, name := range config.Names(cfg.Integrations) {
		rows[i] = integrationRow{Integration: cfg.Integrations[name], Name: name, Agents: cfg.Integrators(name), Run: runNow("integrations", name)}
		reads.Go(func() (err error) {
			rows[i].Runs, err = c.Hub.IntegrationRuns(ctx, name, runsInBrief)
			return err
		})
	}
	return page{"Integrations", "integrations", rows}, reads.Wait()
}

// failedRecords is the address of the records of a run that still wait for a person.
func failedRecords(run string) string {
	return jobsLink("parent", run, "key", job.FailedRecordKey, "status", string(job.Broken))
}
