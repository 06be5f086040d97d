package api

import (
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/openapi"
	"github.com/undercover/undercover/starter"
)

var adminAPI = openapi.API{
	Title: "Undercover admin API", Problem: problemBody,
	Description: "Operates the hub. Once a caller has the role admin or observer, it asks for credentials; an observer may only read.",
	Operations: []openapi.Operation{
		{Methods: "GET", Path: "/jobs", ID: "listJobs", Summary: "List jobs",
			Parameters: pagedFilters, Answers: openapi.Gives("Those that haven't ended, then the rest, each newest first.", openapi.JSON(starter.JobPage{}))},
		{Methods: "GET", Path: "/jobs/{id}", ID: "showJob", Summary: "Show a job", Answers: openapi.Gives("The job.", openapi.JSON(starter.Job{}))},
		{Methods: "POST", Path: "/jobs/{id}/requeue", ID: "requeueJob", Summary: "Let a broken job go on, or a retrying one try now",
			Parameters: seenBefore, Takes: openapi.JSON(starter.RequeueOptions{}), Answers: openapi.Gives("The job's new status.", openapi.JSON(Changed{}))},
		{Methods: "DELETE", Path: "/jobs/{id}", ID: "removeJob", Summary: "End a job for good",
			Parameters: seenBefore, Answers: openapi.Gives("It is removed.", openapi.JSON(Changed{}))},
		{Methods: "POST", Path: "/jobs/requeue", ID: "requeueJobs", Summary: "Requeue the jobs that match; the status defaults to broken",
			Parameters: filters, Takes: openapi.JSON(BulkRequeueOptions{}), Answers: openapi.Gives("What was done.", openapi.JSON(starter.BulkResult{}))},
		{Methods: "DELETE", Path: "/jobs", ID: "removeJobs", Summary: "Remove the jobs that match; the status must be given",
			Parameters: filters, Answers: openapi.Gives("What was done.", openapi.JSON(starter.BulkResult{}))},

		{Methods: "GET", Path: "/agents", ID: "listAgents", Summary: "List agents", Answers: openapi.Gives("By name.", openapi.JSON(AgentList{}))},
		{Methods: "POST", Path: "/agents/{name}/run", ID: "runAgent", Summary: "Hand an event to an agent, whatever its trigger",
			Parameters: inbound.EventParameters[:2], Takes: inbound.EventBodies, Answers: inbound.EventAnswers},
		{Methods: "POST", Path: "/agents/{name}/backfill", ID: "backfillAgent", Summary: "Make a job for each past tick of an agent's schedule",
			Parameters: []openapi.Parameter{
				openapi.InQuery("from", "A date in the schedule's zone, or an RFC 3339 time.", ""),
				openapi.InQuery("to", "The same, and included. The default is now.", ""),
				inbound.EventParameters[1],
			}, Answers: inbound.EventAnswers[:1]},
		{Methods: "GET", Path: "/queues", ID: "listQueues", Summary: "List queues", Answers: openapi.Gives("By name.", openapi.JSON(QueueList{}))},
		{Methods: "POST", Path: "/queues/{name}/pause", ID: "pauseQueue", Summary: "Keep a queue from starting jobs",
			Answers: openapi.Gives("It is paused.", openapi.JSON(QueueChanged{}))},
		{Methods: "POST", Path: "/queues/{name}/resume", ID: "resumeQueue", Summary: "Undo a pause", Answers: openapi.Gives("It is open.", openapi.JSON(QueueChanged{}))},
		{Methods: "POST", Path: "/integrations/{name}/run", ID: "runIntegration", Summary: "Run an integration",
			Parameters: inbound.EventParameters[:2], Takes: openapi.JSON(starter.IntegrationRequest{}), Answers: inbound.EventAnswers},
		{Methods: "GET", Path: "/config", ID: "showConfig", Summary: "Show how the last reload went, and the jobs that the config has left behind",
			Answers: openapi.Gives("The reload is this process's.", openapi.JSON(ConfigReport{}))},

		{Methods: "GET", Path: "/healthz", ID: "health", Summary: "Tell whether the process answers", Open: true, Answers: openapi.Gives("It does.", openapi.Media("text/plain"))},
		{Methods: "GET", Path: "/readyz", ID: "readiness", Summary: "Tell whether an event could be stored now", Open: true,
			Answers: openapi.Gives("It could.", openapi.Media("text/plain"))},
		{Methods: "GET", Path: "/metrics", ID: "metrics", Summary: "Scrape metrics", Answers: openapi.Gives("In Prometheus's format.", openapi.Media("text/plain"))},
		{Methods: "GET", Path: "/openapi.json", ID: "openAPI", Summary: "Describe this listener", Answers: openapi.Gives("This document.", openapi.JSON(nil))},
	},
}

var seenBefore = []openapi.Parameter{
	openapi.InQuery("status", "Refuses a job that has another status.", ""),
	openapi.InQuery("seen", "Refuses a job that has been requeued since this RFC 3339 time.", ""),
}
