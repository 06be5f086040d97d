package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/starter"
)

func integrationsCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "integrations", Short: "Run an integration"}
	out := newOutput(cmd)
	run := &cobra.Command{
		Use:   "run INTEGRATION",
		Short: "Run an integration, and show its progress until it ends",
		Long:  "Run an integration, and show its progress until it ends. It fails if the run breaks or any record fails.\nThe run goes on if you stop watching.",
		Example: `  undercover integrations run export-people
  undercover integrations run export-people --ids 7,12
  undercover integrations run import-people --input '{"file":"march.csv"}'`,
		Args: takes(1, 1),
	}
	run.Flags().StringSlice("ids", nil, "only the records with these keys")
	run.Flags().String("input", "", "JSON, @FILE or -, for the integration's expressions")
	detach := run.Flags().Bool("detach", false, "print the job and return at once")
	run.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := integrationRequest(cmd)
		if err != nil {
			return err
		}
		path := "/integrations/" + url.PathEscape(args[0]) + "/run"
		accepted, err := admin[inbound.Accepted](cmd.Context(), s, http.MethodPost, path, job.Marshal(request))
		if err != nil || *detach {
			return show(out, accepted, err, out.receipts)
		}
		return out.followRun(cmd.Context(), s, accepted.Jobs[0].ID)
	}
	cmd.AddCommand(run)
	return cmd
}

func integrationRequest(cmd *cobra.Command) (request starter.IntegrationRequest, err error) {
	if flags := cmd.Flags(); flags.Changed("ids") {
		ids, _ := flags.GetStringSlice("ids") // the flag exists
		request.IDs = job.Marshal(ids)
	}
	request.Input, err = readInput(cmd.InOrStdin(), cmd.Flag("input").Value.String())
	return request, err
}

// followRun shows a run's progress on standard error, and then its result.
func (o *output) followRun(ctx context.Context, s *settings, id string) error {
	progress := newProgressLine(o.cmd)
	for {
		j, err := admin[starter.Job](ctx, s, http.MethodGet, jobPath(id), nil)
		if err != nil || j.Status.Stopped() {
			progress.clear()
			if err := show(o, j, err, o.run); err != nil {
				return fmt.Errorf("%w; the run goes on, see `undercover jobs show %s`", err, id)
			}
			return runFailure(j)
		}
		line := describeIntegration(j.Integration)
		if j.Error != nil {
			line += "; " + j.Error.Message
		}
		progress.show(line)
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

func (o *output) run(j starter.Job) {
	o.printf("%s\nJob %s\n", describeIntegration(j.Integration), j.ID)
}

func runFailure(j starter.Job) error {
	switch {
	case j.Status == job.Broken:
		return fmt.Errorf("the run is broken: %s", printable(j.Error.Message))
	case j.Status == job.Removed:
		return fmt.Errorf("the run %s was removed", j.ID)
	case j.Integration.Failed > 0:
		return fmt.Errorf("%s failed; see `undercover jobs list --parent %s`", plural(j.Integration.Failed, "record"), j.ID)
	}
	return nil
}

// describeIntegration says in one line how a run stands, and gives "" for nil.
func describeIntegration(run *starter.IntegrationRun) string {
	if run == nil {
		return ""
	}
	text := fmt.Sprintf("%s %s: %d succeeded, %d failed in %s", run.Name, run.Status, run.Succeeded, run.Failed, run.Duration)
	if run.Corrected > 0 {
		text += fmt.Sprintf(" (%d corrected)", run.Corrected)
	}
	if run.File != "" && run.Status == job.Done {
		text += ", to " + printable(run.File)
	}
	return text
}
