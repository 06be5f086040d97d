package console

import (
	"net/url"
	"strings"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

// action is a button, and the request to the admin API that it makes.
type action struct {
	Label string
	// Call is a method and a path, and Body is JSON or empty.
	Call, Body string
	// Ask is a question to confirm first, if any. Say is the verb that reports success.
	Ask, Say string
	// Look is "primary", "danger" or empty.
	Look string
}

func apiPath(kind, name, verb string) string { return "/" + kind + "/" + url.PathEscape(name) + verb }

func requeueCall(id string) string { return "POST " + apiPath("jobs", id, "/requeue") }

const removal = " A removed job never runs again, and can't be brought back."

// requeueing is how a requeue is worded for jobs with a status.
func requeueing(status job.Status) (verb, say string) {
	if status == job.Retrying {
		return "Retry", "Retrying"
	}
	return "Requeue", "Requeued"
}

// jobActions are those that a job's status allows.
func jobActions(id string, status job.Status) (actions []action) {
	if verb, say := requeueing(status); status.Allows(job.Requeue) {
		actions = append(actions, action{Label: verb, Call: requeueCall(id), Say: say, Look: "primary"})
	}
	if status.Allows(job.Restart) {
		actions = append(actions, action{
			Label: "Restart", Call: requeueCall(id), Body: `{"restart":true}`, Say: "Restarted",
			Ask: "Restart this job? It begins again with today's steps, and repeats the calls that it has made.",
		})
	}
	if status.Allows(job.Remove) {
		actions = append(actions, action{
			Label: "Remove", Call: "DELETE " + apiPath("jobs", id, "?status="+string(status)), Say: "Removed", Ask: "Remove this job?" + removal, Look: "danger",
		})
	}
	return actions
}

// tally is a number of jobs, or the least that there are.
type tally struct {
	count  int
	orMore bool
}

func exactly(count int) tally { return tally{count: count} }

// describe names the jobs of a query for a question.
func (t tally) describe(query url.Values) string {
	switch {
	case t.orMore:
		return "all the " + number(t.count) + " or more " + describeQuery(query, "jobs")
	case t.count == 1:
		return "the 1 " + describeQuery(query, "job")
	}
	return "all " + number(t.count) + " " + describeQuery(query, "jobs")
}

// requeueAll takes every job that a query with a status matches.
func requeueAll(query url.Values, count tally) action {
	verb, say := requeueing(job.Status(query.Get("status")))
	return action{
		Label: verb + " all", Call: "POST /jobs/requeue?" + query.Encode(), Say: say, Look: "primary",
		Ask: verb + " " + count.describe(query) + " now?",
	}
}

// bulkActions take every job that a query matches, on any page. They need a status.
func bulkActions(query url.Values, count tally) (actions []action) {
	status := job.Status(query.Get("status"))
	if status.Allows(job.Requeue) {
		actions = append(actions, requeueAll(query, count))
	}
	if status != "" && status.Allows(job.Remove) {
		actions = append(actions, action{
			Label: "Remove all", Call: "DELETE /jobs?" + query.Encode(), Say: "Removed", Look: "danger",
			Ask: "Remove " + count.describe(query) + "?" + removal,
		})
	}
	return actions
}

func describeQuery(query url.Values, noun string) string {
	text, joint := strings.TrimSpace(query.Get("status")+" "+noun), " with "
	for _, name := range admin.FilterParameters {
		if name != "status" && query.Has(name) {
			text += joint + name + " " + query.Get(name)
			joint = " and "
		}
	}
	return text
}

func queueSwitch(q admin.Queue) action {
	if q.Paused {
		return action{Label: "Resume", Call: "POST " + apiPath("queues", q.Name, "/resume"), Say: "Resumed " + q.Name, Look: "primary"}
	}
	return action{Label: "Pause", Call: "POST " + apiPath("queues", q.Name, "/pause"), Say: "Paused " + q.Name}
}

// runNow starts an agent or an integration, by its kind in the API's paths.
func runNow(kind, name string) action {
	return action{Label: "Run now", Call: "POST " + apiPath(kind, name, "/run"), Say: "Started", Ask: "Run " + name + " now?"}
}
