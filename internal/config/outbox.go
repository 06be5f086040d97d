package config

import (
	"cmp"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// QueueMode is the mode of a call that becomes a job of its own.
const QueueMode = "queue"

// Outbox says how a connector's queued calls are kept.
type Outbox struct {
	Source     `json:"-"`
	Queues     []*OutboxRule `json:"queues,omitempty" doc:"The first row that fits picks the queue. Default: the calling job's queue and order."`
	KeepDone   *bool         `json:"keep_done,omitzero" doc:"With false, a call is removed once it is delivered. Default true."`
	KeepBroken *bool         `json:"keep_broken,omitzero" doc:"With false, a call is removed after its last failure. Default true."`
}

// OutboxRule picks a queue for some of a connector's queued calls.
type OutboxRule struct {
	Source  `json:"-"`
	If      *Template `json:"if,omitzero" doc:"The row fits if this is true. It sees request."`
	Queue   string    `json:"queue" doc:"The queue."`
	OrderBy *Template `json:"order_by,omitzero" doc:"Calls with the same value are sent one at a time and in order. It sees request."`
}

// Drop says which ends remove a call.
func (o *Outbox) Drop() job.Drop {
	return job.Drop{Done: o.KeepDone != nil && !*o.KeepDone, Broken: o.KeepBroken != nil && !*o.KeepBroken}
}

// SendPlan returns the plan of a queued call's job, whose input is the call. Jobs with the same one can share a workflow.
func (c *Config) SendPlan(connector string, drop job.Drop) *Plan {
	key := struct {
		string
		job.Drop
	}{connector, drop}
	plan, known := c.sendPlans.Load(key)
	if !known {
		plan, _ = c.sendPlans.LoadOrStore(key, c.NewPlan(Body{Steps: []*Step{{Kind: "send", Call: connector, Drop: drop}}}))
	}
	return plan.(*Plan)
}

// queues reports whether a step's call to the connector is queued.
func (c *Connector) queues(step *Step) bool { return cmp.Or(step.Mode, c.Mode) == QueueMode }

func (c *Checker) outbox(connector *Connector) {
	s := scope{"request": {"method", "path", "headers", "body", "operation", "args"}}
	catchAll := false
	for _, rule := range connector.Outbox.Queues {
		if catchAll {
			c.Fail(rule.Source, "no call gets to this row, as the one before it has no `if`.")
		}
		catchAll = rule.If == nil
		if rule.Queue == "" {
			c.Fail(rule.Source, "this row needs `queue`.")
		} else {
			Lookup(c, rule.At("queue"), label("connector", connector.Name), "queue", rule.Queue, c.Queues)
		}
		c.condition(rule.At("if"), rule.If)
		c.templates(rule.Source, rule, s)
	}
	if catchAll {
		return
	}
	for _, a := range Sorted(c.Agents) {
		c.ownGrant(a, connector)
	}
}

func (c *Checker) commit(step *Step, _ scope, _ string) {
	if v := step.Commit.Source(); v != nil && v != true && value.Text(v) != "{}" {
		c.Fail(step.At("commit"), "write `commit: true`. To commit only sometimes, add an `if`.")
	}
}
