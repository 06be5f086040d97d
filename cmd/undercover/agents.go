package main

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/api"
)

func agentsCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "agents", Short: "List agents, and run one now"}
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
		return flags.send(cmd, s, out, request{listen: s.AdminListen, path: "/agents/" + url.PathEscape(args[0]) + "/run"}, args[1:])
	}
	cmd.AddCommand(list, run)
	return withDefault(cmd, list)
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
