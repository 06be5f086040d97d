package config

import (
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

// deadlock refuses a wait for a message that can't be handled until the waiting job has ended.
func (c *Checker) deadlock(a *Agent) {
	c.orderDeadlock(a)
	if q := c.Queues[a.Queue]; q == nil || !q.Sync() {
		return
	}
	c.walk(a.body(c.Config), func(step *Step) {
		sender := c.Agents[step.Wait]
		if sender != nil && sender.queueName() == a.Queue && !step.Durable {
			c.Fail(step.At("wait"), "%s would wait for ever: it holds the sync queue %q, which %s needs for the message. Put one of them on another queue.",
				a.Label(), a.Queue, sender.Label())
		}
	})
}

// orderDeadlock refuses a wait for a message that is always behind the waiting job in its queue,
// because both are ordered by the value that they are correlated by.
func (c *Checker) orderDeadlock(a *Agent) {
	for _, step := range a.body(c.Config).Steps {
		sender := c.Agents[step.Wait]
		if sender != nil && sender.queueName() == a.Queue && !step.Durable &&
			sameExpression(a.OrderBy, step.Correlate) && sameExpression(sender.OrderBy, sender.Correlate) {
			c.Fail(step.At("wait"), "%s could never get this message: it holds its `order_by` value in the queue %q, which %s needs too. Put one of them on another queue.",
				a.Label(), a.Queue, sender.Label())
		}
	}
}

func sameExpression(a, b *Template) bool {
	text := func(t *Template) string { return strings.Join(strings.Fields(value.Text(t.Source())), "") }
	return text(a) != "" && text(a) == text(b)
}

// ownGrant refuses a job that commits a call and then waits, while the call is in line behind it.
func (c *Checker) ownGrant(a *Agent, connector *Connector) {
	if q := c.Queues[a.queueName()]; q == nil || !q.Sync() && a.OrderBy == nil {
		return
	}
	queued, committed := false, false
	c.walk(a.body(c.Config), func(step *Step) {
		queued = queued || step.Call == connector.Name && connector.queues(step)
		committed = committed || queued && step.Has("commit")
		if committed && step.Has("wait") {
			c.Fail(step.At("wait"), "%s keeps its turn while it waits here, so the call that it has queued for %q can't be sent. "+
				"Give that connector's `outbox` a last row with another queue.", a.Label(), connector.Name)
		}
	})
}
