package main

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/api"
)

func queuesCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "queues", Short: "List, pause and resume queues"}
	out := newOutput(cmd)
	list := &cobra.Command{
		Use: "list", Short: "List queues with their depth, their oldest job and what blocks them", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			queues, err := admin[api.QueueList](cmd.Context(), s, http.MethodGet, "/queues", nil)
			return show(out, queues, err, out.queues)
		},
	}
	change := func(verb, past, short string) *cobra.Command {
		return &cobra.Command{
			Use: verb + " QUEUE", Short: short, Args: takes(1, 1),
			RunE: func(cmd *cobra.Command, args []string) error {
				changed, err := admin[api.QueueChanged](cmd.Context(), s, http.MethodPost, "/queues/"+url.PathEscape(args[0])+"/"+verb, nil)
				return show(out, changed, err, func(q api.QueueChanged) { out.printf("%s %s.\n", past, q.Name) })
			},
		}
	}
	cmd.AddCommand(list,
		change("pause", "Paused", "Start no more of a queue's jobs; events are still accepted"),
		change("resume", "Resumed", "Let a paused queue go on"))
	return withDefault(cmd, list)
}

func (o *output) queues(list api.QueueList) {
	rows := [][]string{{"QUEUE", "LIMITS", "STATE", "DEPTH", "RUNNING", "RETRYING", "BROKEN", "OLDEST", "BLOCKED BY"}}
	for _, q := range list.Queues {
		limits, state, oldest, blocker := q.Rate, "open", "", ""
		if q.Concurrency > 0 {
			limits = strings.TrimSuffix(strconv.Itoa(q.Concurrency)+" at once, "+q.Rate, ", ")
		}
		if q.Paused {
			state = "paused"
		} else if !q.BlackoutUntil.IsZero() {
			state = "blackout until " + localTime(q.BlackoutUntil)
		}
		if q.Oldest != nil {
			oldest = strings.TrimSpace(time.Since(*q.Oldest).Round(time.Second).String() + " " + q.OldestJob)
		}
		if len(q.BlockedBy) > 0 {
			blocker = q.BlockedBy[0]
			if len(q.BlockedBy) > 1 {
				blocker += " and others"
			}
		}
		rows = append(rows, []string{
			q.Name, limits, state, strconv.Itoa(q.Depth), strconv.Itoa(q.Running), strconv.Itoa(q.Retrying), strconv.Itoa(q.Broken), oldest, blocker,
		})
	}
	o.table(rows...)
}
