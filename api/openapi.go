package api

import (
	"net/http"
	"slices"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/openapi"
	"github.com/undercover/undercover/internal/wire"
	"github.com/undercover/undercover/starter"
)

// describes serves a listener's OpenAPI document. It says nothing of the config.
func describes(api openapi.API) gin.HandlerFunc {
	document := sync.OnceValue(api.JSON)
	return func(c *gin.Context) { c.Data(http.StatusOK, wire.JSONType, document()) }
}

func jsonOf(like any) []openapi.Body { return []openapi.Body{{Media: wire.JSONType, Like: like}} }

func media(types ...string) (bodies []openapi.Body) {
	for _, name := range types {
		bodies = append(bodies, openapi.Body{Media: name})
	}
	return bodies
}

func gives(description string, bodies []openapi.Body) []openapi.Answer {
	return []openapi.Answer{{Status: http.StatusOK, Description: description, Bodies: bodies}}
}

func inQuery(name, description string, like any) openapi.Parameter {
	return openapi.Parameter{In: "query", Name: name, Description: description, Like: like}
}

var (
	problemBody = openapi.Body{Media: problemType, Like: Problem{}}
	eventBodies = media(wire.JSONType, wire.FormType, "application/xml", "*/*")

	eventParameters = []openapi.Parameter{
		inQuery("wait", "How long to wait for the jobs' results, such as 10s. 10m at most.", ""),
		{In: "header", Name: "Idempotency-Key", Description: "Events with the same agent, caller and key make one job.", Like: ""},
		{In: "header", Name: "traceparent", Description: "A W3C trace context, which the jobs' calls carry on.", Like: ""},
	}
	eventAnswers = []openapi.Answer{
		{Status: http.StatusAccepted, Description: "The jobs are stored. The list is empty if every agent's `if` said no.", Bodies: jsonOf(Accepted{})},
		{Status: http.StatusOK, Description: "The sender waited, and the jobs have stopped.", Bodies: jsonOf(Accepted{})},
	}

	filters = []openapi.Parameter{
		inQuery("status", "", starter.Status("")),
		inQuery("agent", "An agent, or an integration.", ""),
		inQuery("queue", "", ""),
		inQuery("connector", "The connector of a queued call.", ""),
		inQuery("parent", "The id of the job that made them.", ""),
		inQuery("key", "The key against duplicates.", ""),
		inQuery("since", "A time such as 2027-01-31T09:00:00Z, or a length of time such as 2h.", ""),
	}
	pagedFilters = slices.Concat(filters, []openapi.Parameter{
		inQuery("limit", "The most jobs on a page: 100 by default, 1000 at most.", 0),
		inQuery("next", "From the page before.", ""),
	})
)

var adminAPI = openapi.API{
	Title: "Undercover admin API", Problem: problemBody,
	Description: "Operates the hub. Once a caller has the role admin or observer, it asks for credentials; an observer may only read.",
	Operations: []openapi.Operation{
		{Methods: "GET", Path: "/jobs", ID: "listJobs", Summary: "List jobs",
			Parameters: pagedFilters, Answers: gives("Those that haven't ended, then the rest, each newest first.", jsonOf(starter.JobPage{}))},
		{Methods: "GET", Path: "/jobs/{id}", ID: "showJob", Summary: "Show a job", Answers: gives("The job.", jsonOf(starter.Job{}))},
		{Methods: "POST", Path: "/jobs/{id}/requeue", ID: "requeueJob", Summary: "Let a broken job go on, or a retrying one try now",
			Takes: jsonOf(starter.RequeueOptions{}), Answers: gives("The job's new status.", jsonOf(Changed{}))},
		{Methods: "DELETE", Path: "/jobs/{id}", ID: "removeJob", Summary: "End a job for good", Answers: gives("It is removed.", jsonOf(Changed{}))},
		{Methods: "POST", Path: "/jobs/requeue", ID: "requeueJobs", Summary: "Requeue the jobs that match; the status defaults to broken",
			Parameters: filters, Takes: jsonOf(BulkRequeueOptions{}), Answers: gives("What was done.", jsonOf(starter.BulkResult{}))},
		{Methods: "DELETE", Path: "/jobs", ID: "removeJobs", Summary: "Remove the jobs that match; the status must be given",
			Parameters: filters, Answers: gives("What was done.", jsonOf(starter.BulkResult{}))},

		{Methods: "GET", Path: "/agents", ID: "listAgents", Summary: "List agents", Answers: gives("By name.", jsonOf(AgentList{}))},
		{Methods: "POST", Path: "/agents/{name}/run", ID: "runAgent", Summary: "Hand an event to an agent, whatever its trigger",
			Parameters: eventParameters[:2], Takes: eventBodies, Answers: eventAnswers},
		{Methods: "GET", Path: "/queues", ID: "listQueues", Summary: "List queues", Answers: gives("By name.", jsonOf(QueueList{}))},
		{Methods: "POST", Path: "/queues/{name}/pause", ID: "pauseQueue", Summary: "Keep a queue from starting jobs",
			Answers: gives("It is paused.", jsonOf(QueueChanged{}))},
		{Methods: "POST", Path: "/queues/{name}/resume", ID: "resumeQueue", Summary: "Undo a pause", Answers: gives("It is open.", jsonOf(QueueChanged{}))},
		{Methods: "POST", Path: "/integrations/{name}/run", ID: "runIntegration", Summary: "Run an integration",
			Parameters: eventParameters[:2], Takes: jsonOf(starter.IntegrationRequest{}), Answers: eventAnswers},
		{Methods: "GET", Path: "/config", ID: "showConfig", Summary: "Show how the last reload went, and the jobs that the config has left behind",
			Answers: gives("The reload is this process's.", jsonOf(ConfigReport{}))},

		{Methods: "GET", Path: "/healthz", ID: "health", Summary: "Tell whether the process answers", Open: true, Answers: gives("It does.", media("text/plain"))},
		{Methods: "GET", Path: "/readyz", ID: "readiness", Summary: "Tell whether an event could be stored now", Open: true,
			Answers: gives("It could.", media("text/plain"))},
		{Methods: "GET", Path: "/metrics", ID: "metrics", Summary: "Scrape metrics", Answers: gives("In Prometheus's format.", media("text/plain"))},
		{Methods: "GET", Path: "/openapi.json", ID: "openAPI", Summary: "Describe this listener", Answers: gives("This document.", jsonOf(nil))},
	},
}
