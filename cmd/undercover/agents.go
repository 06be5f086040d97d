package main

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/api"
)

func agentsCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "agents", Short: "List agents, run one now, or backfill a schedule"}
	out := newOutput(cmd)
	list := &cobra.Command{
		Use: "list", Short: "List agents with their triggers and next runs", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			agents, err := admin[api.AgentList](cmd.Context(), s, http.MethodGet, "/agents", nil)
			return show(out, agents, err, out.agents)
		},
	}
	run := &cobra.Command{Use: "run AGENT [BODY | @FILE | -]", Short: "Run an agent now, whatever its trigger", Args: takes(1, 2)}
	flags := &eventFlags{}
	flags.add(run)
	run.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.send(cmd, s, out, request{listen: s.AdminListen, path: agentPath(args[0]) + "/run"}, args[1:])
	}
	cmd.AddCommand(list, run, backfillCommand(s, out))
	return withDefault(cmd, list)
}

func agentPath(name string) string { return "/agents/" + url.PathEscape(name) }

func backfillCommand(s *settings, out *output) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill AGENT FROM [TO]",
		Short: "Make a job for each past tick of an agent's schedule, in order",
		Long: "Make a job for each tick of an agent's schedule from FROM to TO, or until now, even for one that ran before.\n" +
			"Each is a date in the schedule's zone, or an RFC 3339 time, and is included.",
		Example: `  undercover agents backfill nightly 2026-12-01 2026-12-31
  undercover agents backfill hourly 2026-12-31T09:00:00Z`,
		Args: takes(2, 3),
	}
	var flags eventFlags
	cmd.Flags().StringVar(&flags.key, "key", "", "the key against duplicates, which makes it safe to repeat the command")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"from": args[1:2], "to": args[2:]}
		return flags.send(cmd, s, out, request{listen: s.AdminListen, path: agentPath(args[0]) + "/backfill?" + query.Encode()}, nil)
	}
	return cmd
}

func (o *output) agents(list api.AgentList) {
	rows := [][]string{{"AGENT", "TRIGGER", "QUEUE", "STATE", "NEXT RUNS"}}
	for _, a := range list.Agents {
		state := "enabled"
		if !a.Enabled {
			state = "disabled"
		} else if a.Paused {
			state = "paused"
		}
		var next []string
		for _, at := range a.NextRuns[:min(len(a.NextRuns), 3)] {
			next = append(next, localTime(at))
		}
		rows = append(rows, []string{a.Name, a.Trigger, a.Queue, state, strings.Join(next, ", ")})
	}
	o.table(rows...)
}
