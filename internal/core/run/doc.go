// Package run is the state machine of a Run workflow: which of its jobs a task has, what they wait
// for, and what their queue must be told.
//
// A Machine changes only by Apply, which depends on nothing but its argument. The workflow feeds it
// events and carries out its commands; a reader feeds it the same events from the workflow's history,
// and so knows the jobs without a worker.
//
// A job is in one of these places:
//
//	in its queue ──Granted──> leased to a task <──Answered── waiting
//	     ^                      │  │  │  └────────────────────^
//	     ├───── not begun ──────┘  │  └──> ended, or moved to a workflow of its own
//	     └───── Controlled ───── broken
//
// In a shared workflow, jobs that sleep or wait to retry are resting, and share their waits.
//
// Only a task changes a job that it has. A control or an answer for such a job is kept until the task
// releases it. Events may come late, twice and out of order: an update counts only if it is from the
// task that has the job, and a grant only if it is newer than the job's last.
package run
