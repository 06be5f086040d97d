package api

import (
	"github.com/undercover/undercover/internal/web/openapi"
	"github.com/undercover/undercover/starter"
)

var adminAPI = openapi.API{
	Title: "Undercover admin API", Problem: problemBody,
	Description: "Operates the hub. Once a caller has the role admin or observer, it asks for credentials; an observer may only read.",
	Operations: []openapi.Operation{
		{Methods: "GET", Path: "/jobs", ID: "listJobs", Summary: "List jobs",
			Parameters: pagedFilters, Answers: gives("Those that haven't ended, then the rest, each newest first.", jsonOf(starter.JobPage{}))},
		{Methods: "GET", Path: "/jobs/{id}", ID: "showJob", Summary: "Show a job", Answers: gives("The job.", jsonOf(starter.Job{}))},
		{Methods: "POST", Path: "/jobs/{id}/requeue", ID: "requeueJob", Summary: "Let a broken job go on, or a retrying one try now",
			Parameters: seenBefore, Takes: jsonOf(starter.RequeueOptions{}), Answers: gives("The job's new status.", jsonOf(Changed{}))},
		{Methods: "DELETE", Path: "/jobs/{id}", ID: "removeJob", Summary: "End a job for good",
			Parameters: seenBefore, Answers: gives("It is removed.", jsonOf(Changed{}))},
		{Methods: "POST", Path: "/jobs/requeue", ID: "requeueJobs", Summary: "Requeue the jobs that match; the status defaults to broken",
			Parameters: filters, Takes: jsonOf(BulkRequeueOptions{}), Answers: gives("What was done.", jsonOf(starter.BulkResult{}))},
		{Methods: "DELETE", Path: "/jobs", ID: "removeJobs", Summary: "Remove the jobs that match; the status must be given",
			Parameters: filters, Answers: gives("What was done.", jsonOf(starter.BulkResult{}))},

		{Methods: "GET", Path: "/agents", ID: "listAgents", Summary: "List agents", Answers: gives("By name.", jsonOf(AgentList{}))},
		{Methods: "POST", Path: "/agents/{name}/run", ID: "runAgent", Summary: "Hand an event to an agent, whatever its trigger",
			Parameters: eventParameters[:2], Takes: eventBodies, Answers: eventAnswers},
		{Methods: "POST", Path: "/agents/{name}/backfill", ID: "backfillAgent", Summary: "Make a job for each past tick of an agent's schedule",
			Parameters: []openapi.Parameter{
				inQuery("from", "A date in the schedule's zone, or an RFC 3339 time.", ""),
				inQuery("to", "The same, and included. The default is now.", ""),
				eventParameters[1],
			}, Answers: eventAnswers[:1]},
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

var seenBefore = []openapi.Parameter{
	inQuery("status", "Refuses a job that has another status.", ""),
	inQuery("seen", "Refuses a job that has been requeued since this RFC 3339 time.", ""),
}
