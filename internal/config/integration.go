package config

// Integration is a mapped export or import of records.
type Integration struct {
	Named
}

// IntegrateStep is the keys of an `integrate` step.
type IntegrateStep struct {
	Integrate string `json:"integrate,omitzero" kind:"true" doc:"Runs an integration, and waits for it."`
}

func (c *checker) integrate(step *Step, _ scope, _ string) { c.fail(step.Source, "TODO") }
