package config

import "slices"

// Integrators names the agents that have a step which runs an integration.
func (c *Config) Integrators(integration string) []string {
	return slices.DeleteFunc(Names(c.Agents), func(name string) bool {
		runs := false
		c.walk(c.Agents[name].body(c), func(step *Step) { runs = runs || step.Integrate == integration })
		return !runs
	})
}
