package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/api"
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/starter"
)

func jobsCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "jobs", Short: "List, show, requeue and remove jobs"}
	out := newOutput(cmd)
	cmd.AddCommand(jobsListCommand(s, out), jobsShowCommand(s, out), jobsRequeueCommand(s, out), jobsRemoveCommand(s, out))
	return withDefault(cmd, jobsListCommand(s, out))
}

// addFilters gives a command the list's filters, and returns a function that reads them as a query.
func addFilters(cmd *cobra.Command) func() url.Values {
	filters := map[string]*string{}
	for name, usage := range map[string]string{
		"status":    "queued, running, retrying, waiting, done, broken or removed",
		"agent":     "only this agent's jobs",
		"queue":     "only this queue's jobs",
		"connector": "only this connector's queued calls",
		"parent":    "only the jobs that this job made",
		"key":       "only jobs with this key against duplicates",
		"since":     "only jobs since a time, or a length of time ago such as 2h",
	} {
		filters[name] = cmd.Flags().String(name, "", usage)
	}
	return func() url.Values {
		query := url.Values{}
		for name, text := range filters {
			if cmd.Flags().Changed(name) {
				query.Set(name, *text)
			}
		}
		return query
	}
}

func jobsListCommand(s *settings, out *output) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List jobs: open ones, then the rest, newest first", Args: takes(0, 0)}
	filters := addFilters(cmd)
	limit := cmd.Flags().Int("limit", 50, "the most jobs to list, up to 1000")
	next := cmd.Flags().String("next", "", "go on where an earlier list ended")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query := filters()
		query.Set("limit", strconv.Itoa(*limit))
		query.Set("next", *next)
		page, err := admin[starter.JobPage](cmd.Context(), s, http.MethodGet, "/jobs?"+query.Encode(), nil)
		return show(out, page, err, out.jobPage)
	}
	return cmd
}

func (o *output) jobPage(page starter.JobPage) {
	if len(page.Jobs) == 0 {
		o.printf("No jobs match.\n")
		return
	}
	rows := [][]string{{"JOB", "AGENT", "QUEUE", "STATUS", "ACCEPTED", "ERROR"}}
	for _, j := range page.Jobs {
		failure := cmp.Or(j.Error, &starter.Failure{})
		rows = append(rows, []string{j.ID, cmp.Or(j.Agent, j.Connector), j.Queue, string(j.Status), localTime(j.Accepted), clip(failure.Message, 70)})
	}
	o.table(rows...)
	if page.Next != "" {
		o.printf("\nFor more, add --next %s\n", page.Next)
	}
}

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

func jobsShowCommand(s *settings, out *output) *cobra.Command {
	return &cobra.Command{
		Use: "show JOB", Short: "Show a job with its input, steps and attempts", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			j, err := admin[starter.Job](cmd.Context(), s, http.MethodGet, jobPath(args[0]), nil)
			return show(out, j, err, out.job)
		},
	}
}

func (o *output) job(j starter.Job) {
	failure, next := cmp.Or(j.Error, &starter.Failure{}), ""
	if j.NextAttempt != nil {
		next = localTime(*j.NextAttempt)
	}
	data := func(doc starter.JSON) string {
		if doc.Value() == nil {
			return ""
		}
		return clip(string(doc), 2000)
	}
	o.table(slices.DeleteFunc([][]string{
		{"Job", j.ID}, {"Status", string(j.Status)}, {"Agent", j.Agent}, {"Connector", j.Connector}, {"Queue", j.Queue},
		{"Key", j.Key}, {"Caller", j.Caller}, {"Parent", j.Parent}, {"Workflow", j.WorkflowID},
		{"Accepted", localTime(j.Accepted)}, {"Ended", localTime(j.Ended)}, {"Next attempt", next},
		{"Integration", describeIntegration(j.Integration)},
		{"Input", data(j.Input)}, {"Output", data(j.Output)}, {"Error", failure.Message}, {"Response", data(failure.Body)},
	}, func(row []string) bool { return row[1] == "" })...)
	if len(j.Steps) == 0 {
		return
	}
	rows := [][]string{{"STEP", "STATUS", "ATTEMPTS", "RESULT"}}
	for _, step := range j.Steps {
		rows = append(rows, []string{step.Step, string(step.Status), strconv.Itoa(step.Attempts), clip(step.Result, 100)})
		for _, attempt := range step.Failures {
			rows = append(rows, []string{fmt.Sprintf("  attempt %d", attempt.Number), "failed", "", localTime(attempt.Time) + "  " + clip(attempt.Error, 100)})
		}
	}
	o.printf("\n")
	o.table(rows...)
}

func jobsRequeueCommand(s *settings, out *output) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "requeue [JOB]",
		Short: "Let broken jobs go on from the failed step, or retrying ones try now",
		Example: `  undercover jobs requeue JOB --input @fixed.json
  undercover jobs requeue --status broken --agent orders`,
		Args: takes(0, 1),
	}
	filters := addFilters(cmd)
	var options starter.RequeueOptions
	cmd.Flags().BoolVar(&options.Restart, "restart", false, "begin again, on today's config")
	input := cmd.Flags().String("input", "", "restart with this JSON, @FILE or - as the input")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := readInput(cmd.InOrStdin(), *input)
		if err != nil {
			return err
		}
		options.Input = given
		return act(cmd, s, out, action{http.MethodPost, "/requeue", "Requeued", job.Marshal(options)}, args, filters())
	}
	return cmd
}

func jobsRemoveCommand(s *settings, out *output) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove [JOB]",
		Short:   "End jobs for good",
		Example: `  undercover jobs remove --status broken --agent orders`,
		Args:    takes(0, 1),
	}
	filters := addFilters(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return act(cmd, s, out, action{method: http.MethodDelete, past: "Removed"}, args, filters())
	}
	return cmd
}

// action is something done to one job, or to all that match a filter.
type action struct {
	method, suffix, past string
	body                 []byte
}

func act(cmd *cobra.Command, s *settings, out *output, a action, ids []string, filter url.Values) error {
	if (len(ids) == 0) == (len(filter) == 0) {
		return errors.New("give either a job's id, or filters such as --status broken")
	}
	if len(ids) == 1 {
		changed, err := admin[api.Changed](cmd.Context(), s, a.method, jobPath(ids[0])+a.suffix, a.body)
		return show(out, changed, err, func(c api.Changed) { out.printf("%s %s.\n", a.past, c.ID) })
	}
	result, err := admin[starter.BulkResult](cmd.Context(), s, a.method, "/jobs"+a.suffix+"?"+filter.Encode(), a.body)
	err = show(out, result, err, func(r starter.BulkResult) {
		out.printf("%s %s.\n", a.past, plural(r.Count, "job"))
		for _, reason := range config.Sorted(r.Skipped) {
			out.printf("%s\n", printable(reason))
		}
	})
	if err == nil && len(result.Skipped) > 0 {
		err = errors.New("not every job that matched took the action")
	}
	return err
}
