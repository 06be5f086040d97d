package config

import (
	"cmp"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// defaultKeep is how long a correlated message is kept for waits that begin later.
const defaultKeep = 24 * time.Hour

// Agent binds one trigger to a service, on a queue.
type Agent struct {
	Named
	Enabled *bool     `json:"enabled" doc:"With false, its events are refused. Default true."`
	Roles   []string  `json:"roles" doc:"A caller needs one of these to start it."`
	Public  bool      `json:"public" doc:"Lets anyone start it, though the config has callers."`
	If      *Template `json:"if" doc:"Makes no job unless it is true."`
	ID      *Template `json:"id" doc:"The key against duplicates. Default: a signed webhook's delivery id, else Idempotency-Key."`
	Queue   string    `json:"queue" doc:"Default async."`
	OrderBy *Template `json:"order_by" doc:"Jobs with the same value, in one queue, run one at a time and in order."`
	With    *Template `json:"with" doc:"Inputs that are constant or computed. They win over the sender's."`
	Ack     *Reply    `json:"ack" doc:"Replaces the 202, as soon as the event is stored."`
	Service string    `json:"service" doc:"The service to run, unless the agent has steps of its own."`
	Body

	Correlate *Template    `json:"correlate" doc:"Hands the service's output, or the input, to the steps that wait for this value."`
	Keep      job.Duration `json:"keep" doc:"How long a correlated message is kept for waits that begin later. Default 24h."`
	Suppress  *Suppress    `json:"suppress" doc:"Drops events like one that was let through a short time before."`

	// Kind is the key that gives its Trigger.
	Kind    string  `json:"-"`
	Trigger Trigger `json:"-"`
	// Forwards is set by a trigger that hands its events to other agents. It is then all that this one runs.
	Forwards *Plan `json:"-"`
	// Plan is what its jobs carry.
	Plan *Plan `json:"-"`
}

// Suppress drops repeats of an event.
type Suppress struct {
	Source `json:"-"`
	By     *Template    `json:"by" doc:"Events with the same value are alike."`
	For    job.Duration `json:"for" doc:"How long after an event those like it are dropped."`
}

// IsEnabled reports whether the agent takes events.
func (a *Agent) IsEnabled() bool { return a.Enabled == nil || *a.Enabled }

// Label names the agent in a problem.
func (a *Agent) Label() string { return label("agent", a.Name) }

func (a *Agent) queueName() string { return cmp.Or(a.Queue, DefaultQueue) }

// body returns what the agent runs: its service's, or its own.
func (a *Agent) body(c *Config) *Body {
	if service := c.Services[a.Service]; service != nil {
		return &service.Body
	}
	if a.Forwards != nil {
		return &a.Forwards.Body
	}
	return &a.Body
}

func (c *Checker) agent(a *Agent) {
	c.access(a)
	c.work(a)
	a.Queue = a.queueName()
	Lookup(c, a.At("queue"), a.Label(), "queue", a.Queue, c.Queues)
	c.deadlock(a)

	inputs := a.body(c.Config).Inputs
	s := jobScope(inputs)
	c.with(a.At("with"), a.With, inputs)
	c.condition(a.At("if"), a.If)
	c.uses(a.At("correlate"), a.Correlate, s)
	if a.Ack != nil {
		c.reply(a.Ack, s)
	}
	c.mail(a, s)
	delete(s, "job") // it has no id yet
	c.templates(a.Source, a, s, "with", "output", "correlate")
	c.uses(a.At("with"), a.With, s.with("input", nil))
	if a.ID.Source() != nil && a.ID.Constant() {
		c.Fail(a.At("id"), "a constant `id` would merge all events into one job. Write an expression, such as ${ input.event_id }.")
	}
}

// work checks what an agent runs.
func (c *Checker) work(a *Agent) {
	own := a.Has("steps") || a.Has("inputs") || a.Has("output")
	switch {
	case a.Has("service") && own:
		c.Note(a.At("service"), "%s has both a `service` and steps, inputs or output of its own. Keep one.", a.Label())
	case a.Has("service"):
		Lookup(c, a.At("service"), a.Label(), "service", a.Service, c.Services)
	case len(a.Steps) == 0 && a.Output == nil && a.Correlate == nil && a.Forwards == nil:
		c.Fail(a.Source, "%s needs `steps` or a `service`.", a.Label())
	}
	c.body(a.Source, &a.Body, a.Label())
}

// mail checks `keep` and `suppress`.
func (c *Checker) mail(a *Agent, s scope) {
	if a.Has("keep") && a.Correlate == nil {
		c.Fail(a.At("keep"), "`keep` goes with `correlate`.")
	}
	if a.Suppress != nil {
		c.templates(a.Suppress.Source, a.Suppress, s)
		if a.Suppress.By == nil || a.Suppress.For == 0 {
			c.Fail(a.Suppress.Source, "`suppress` needs `by`, and a `for` above 0.")
		}
	}
}
