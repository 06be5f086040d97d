package config

import (
	"strings"

	"github.com/undercover/undercover/internal/value"
)

// orderDeadlock refuses a wait for a message that is always behind the waiting job in its queue,
// because both are ordered by the value that they are correlated by.
func (c *checker) orderDeadlock(a *Agent) {
	for _, step := range a.body(c.Config).Steps {
		sender := c.Agents[step.Wait]
		if sender != nil && sender.queueName() == a.Queue && !step.Durable &&
			sameExpression(a.OrderBy, step.Correlate) && sameExpression(sender.OrderBy, sender.Correlate) {
			c.fail(step.At("wait"), "%s could never get this message: it holds its `order_by` value in the queue %q, which %s needs too. Put one of them on another queue.",
				a.label(), a.Queue, sender.label())
		}
	}
}

func sameExpression(a, b *Template) bool {
	text := func(t *Template) string { return strings.Join(strings.Fields(value.Text(t.Source())), "") }
	return text(a) != "" && text(a) == text(b)
}
