package console

import (
	"context"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/hub/observe"
)

const (
	// settling is how long a process that has just started gives workers to show up.
	settling = 3 * time.Second
	// mostProblems bounds the lines about a refused config.
	mostProblems = 10
)

// reloadFindings tells of a config that this process has refused.
func (c *Console) reloadFindings() []finding {
	status := c.Hub.ConfigStatus()
	if status.Refused.IsZero() {
		return nil
	}
	f := finding{
		Level: grave, Stamp: "config", Title: "The changed config was refused",
		Advice: "The one that was loaded " + relative(status.Loaded) + " still serves, but the hub wouldn't start again. Correct the file, and it loads by itself.",
	}
	for _, problem := range status.Problems[:min(len(status.Problems), mostProblems)] {
		f.Lines = append(f.Lines, line{Text: problem})
	}
	if rest := len(status.Problems) - len(f.Lines); rest > 0 {
		f.Lines = append(f.Lines, line{Text: "and " + number(rest) + " more, which undercover check lists"})
	}
	return []finding{f}
}

// orphanFindings tells of the jobs that need something which has left the config.
func (c *Console) orphanFindings(ctx context.Context) (findings []finding, err error) {
	orphans, err := c.Hub.Orphans(ctx)
	for _, o := range orphans {
		f := finding{
			Level: grave, Stamp: "orphaned", Title: o.Name + ": " + counted(o.Jobs, "job"), Advice: o.Message,
			Link: link("jobs", o.Job), LinkLabel: "Open one",
		}
		if slices.Contains(admin.FilterParameters, o.Kind) {
			f.Link, f.LinkLabel = jobsLink(o.Kind, o.Name), "List them"
		} else if o.Job == "" {
			f.Stamp, f.Link, f.LinkLabel = "no worker", jobsLink("status", string(job.Waiting)), "List the waiting jobs"
		}
		findings = append(findings, f)
	}
	return findings, err
}

// workerFindings tells if no worker is there to run the jobs.
func (c *Console) workerFindings(ctx context.Context) (findings []finding, err error) {
	polled, _, err := c.Hub.Store.Polled(ctx, c.Hub.TaskQueue(), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if !polled && time.Since(observe.Started) > settling {
		findings = append(findings, finding{
			Level: grave, Stamp: "no worker", Title: "Nothing is running the jobs",
			Advice: "No worker has polled the task queue " + c.Hub.TaskQueue() + " lately. Events are stored, and their jobs begin once you start: undercover serve --only worker",
		})
	}
	return findings, err
}
