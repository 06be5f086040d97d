package config

// Schedule says when an agent runs.
type Schedule struct {
	Source `json:"-"`
}

// Describe says it in a few words.
func (*Schedule) Describe() string { return "schedule" }

func (c *checker) schedule(a *Agent) { c.fail(a.At("schedule"), "TODO") }
