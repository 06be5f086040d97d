package console

import (
	"net/url"

	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/starter"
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
			Label: "Remove", Call: "DELETE " + apiPath("jobs", id, ""), Say: "Removed", Ask: "Remove this job?" + removal, Look: "danger",
		})
	}
	return actions
}

// requeueAll takes every job that a query with a status matches.
func requeueAll(query url.Values) action {
	verb, say := requeueing(job.Status(query.Get("status")))
	return action{
		Label: verb + " all", Call: "POST /jobs/requeue?" + query.Encode(), Say: say, Look: "primary",
		Ask: verb + " every " + describeQuery(query) + " now?",
	}
}

// bulkActions take every job that a query matches, on any page. They need a status.
func bulkActions(query url.Values) (actions []action) {
	status := job.Status(query.Get("status"))
	if status.Allows(job.Requeue) {
		actions = append(actions, requeueAll(query))
	}
	if status != "" && status.Allows(job.Remove) {
		actions = append(actions, action{
			Label: "Remove all", Call: "DELETE /jobs?" + query.Encode(), Say: "Removed", Look: "danger",
			Ask: "Remove every " + describeQuery(query) + "?" + removal,
		})
	}
	return actions
}

func describeQuery(query url.Values) string {
	text, joint := query.Get("status")+" job", " with "
	for _, name := range starter.FilterParameters {
		if name != "status" && query.Has(name) {
			text += joint + name + " " + query.Get(name)
			joint = " and "
		}
	}
	return text
}

func queueSwitch(q starter.Queue) action {
	if q.Paused {
		return action{Label: "Resume", Call: "POST " + apiPath("queues", q.Name, "/resume"), Say: "Resumed " + q.Name, Look: "primary"}
	}
	return action{Label: "Pause", Call: "POST " + apiPath("queues", q.Name, "/pause"), Say: "Paused " + q.Name}
}

// runNow starts an agent or an integration, by its kind in the API's paths.
func runNow(kind, name string) action {
	return action{Label: "Run now", Call: "POST " + apiPath(kind, name, "/run"), Say: "Started", Ask: "Run " + name + " now?"}
}
