package config

import (
	"cmp"

	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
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

// SendPlan makes the plan of a queued call's job, whose input is the call.
func (c *Config) SendPlan(connector string, drop job.Drop) *Plan {
	return c.NewPlan(Body{Steps: []*Step{{Kind: "send", Call: connector, Drop: drop}}})
}

// queues reports whether a step's call to the connector is queued.
func (c *Connector) queues(step *Step) bool { return cmp.Or(step.Mode, c.Mode) == QueueMode }

func (c *checker) outbox(connector *Connector) {
	s := scope{"request": {"method", "path", "headers", "body", "operation", "args"}}
	catchAll := false
	for _, rule := range connector.Outbox.Queues {
		if catchAll {
			c.fail(rule.Source, "no call gets to this row, as the one before it has no `if`.")
		}
		catchAll = rule.If == nil
		if rule.Queue == "" {
			c.fail(rule.Source, "this row needs `queue`.")
		} else {
			lookup(c, rule.At("queue"), label("connector", connector.Name), "queue", rule.Queue, c.Queues)
		}
		c.condition(rule.At("if"), rule.If)
		c.templates(rule.Source, rule, s)
	}
	for _, a := range Sorted(c.Agents) {
		if !catchAll {
			c.ownTurn(a, connector)
		}
	}
}

// ownTurn refuses a job that commits a call and then waits, while the call is in line behind it.
func (c *checker) ownTurn(a *Agent, connector *Connector) {
	if q := c.Queues[a.queueName()]; q == nil || !q.Sync() && a.OrderBy == nil {
		return
	}
	queued, committed := false, false
	c.walk(a.body(c.Config), func(step *Step) {
		queued = queued || step.Call == connector.Name && connector.queues(step)
		committed = committed || queued && step.Has("commit")
		if committed && step.Has("wait") {
			c.fail(step.At("wait"), "%s keeps its turn while it waits here, so the call that it has queued for %q can't be sent. "+
				"Give that connector's `outbox` a last row with another queue.", a.label(), connector.Name)
		}
	})
}

func (c *checker) commit(step *Step, _ scope, _ string) {
	if v := step.Commit.Source(); v != nil && v != true && value.Text(v) != "{}" {
		c.fail(step.At("commit"), "write `commit: true`. To commit only sometimes, add an `if`.")
	}
}
