// Package workflows holds the hub's deterministic control: order, waiting and retries. It does no
// I/O and evaluates no expressions, so no change of config or library can break a replay.
//
//   - Run carries jobs from start to end, by the rules of package run. It leases them to the Execute
//     activity, which does their steps, and between those does only what an activity can't: waiting.
//   - Queue gives out grants, by the rules of package grants. Page holds a stretch of its backlog.
//   - Mailbox keeps one agent's messages for one correlation value.
//
// Your own workflows can wait for an agent's message with an [Inbox].
package workflows
