package config

import (
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
)

// Service is a list of steps with a name.
type Service struct {
	Named
	Body
}

// Body is what a service does. An agent may have one of its own.
type Body struct {
	Inputs Inputs    `json:"inputs,omitempty" doc:"The fields of input, by name. Without it, input is the event's body."`
	Steps  []*Step   `json:"steps,omitempty" doc:"What to do, in order."`
	Output *Template `json:"output,omitzero" doc:"The result."`
}

func (c *Checker) service(s *Service, owner string) {
	if len(s.Steps) == 0 && s.Output == nil {
		c.Fail(s.Source, "%s needs `steps` or `output`.", owner)
	}
	c.body(s.Source, &s.Body, owner)
}

func (c *Checker) body(at Source, b *Body, owner string) {
	for _, input := range b.Inputs {
		c.Input(input)
	}
	after := c.steps(b.Steps, jobScope(b.Inputs).with("steps", []string{}), owner)
	c.uses(at.At("output"), b.Output, after)
}

// with checks the values that are handed to a body.
func (c *Checker) with(at Source, with *Template, inputs Inputs) {
	fields, isObject := with.Source().(*value.Object)
	if with != nil && !isObject && with.Constant() {
		c.Fail(at, "`with` must be a set of `name: value` lines.")
	}
	for _, name := range fields.Keys() {
		if len(inputs) > 0 && !slices.Contains(inputs.names(), name) {
			c.Fail(at.At(name), "the service has no input %q.%s", name, suggest.Hint(name, inputs.names()))
		}
	}
}

// walk visits each step of a body, those of its loops, and those of each service that it runs, once.
func (c *Config) walk(b *Body, visit func(*Step)) {
	seen := map[string]bool{}
	var each func([]*Step)
	each = func(steps []*Step) {
		for _, step := range steps {
			visit(step)
			each(step.Steps)
			if service := c.Services[step.Service]; service != nil && !seen[step.Service] {
				seen[step.Service] = true
				each(service.Steps)
			}
		}
	}
	each(b.Steps)
}

// Steps lists every step that an agent can run.
func (c *Config) Steps() (steps []*Step) {
	for _, a := range Sorted(c.Agents) {
		c.walk(a.body(c), func(step *Step) { steps = append(steps, step) })
	}
	return steps
}

// recursion refuses services that run each other with no `if` on the way.
func (c *Checker) recursion() {
	cleared := map[string]bool{}
	var follow func(trail []string)
	follow = func(trail []string) {
		name := trail[len(trail)-1]
		for _, step := range c.Services[name].Steps {
			if c.Services[step.Service] == nil || step.If != nil || cleared[step.Service] {
				continue
			}
			longer := append(slices.Clone(trail), step.Service)
			if slices.Contains(trail, step.Service) {
				c.Fail(step.At("service"), "these services would run each other without end: %s.", strings.Join(longer, " > "))
			} else {
				follow(longer)
			}
		}
		cleared[name] = true
	}
	for _, name := range Names(c.Services) {
		follow([]string{name})
	}
}
