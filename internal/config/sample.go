package config

import "github.com/undercover/undercover/internal/data/value"

// Sample makes up an input for the agent: from its declared inputs, or else the fields that its steps read.
func (a *Agent) Sample() any {
	if len(a.Plan.Inputs) > 0 {
		return (&Input{Type: "object", Fields: a.Plan.Inputs}).sample()
	}
	sample := value.NewObject()
	for _, step := range a.Plan.Steps {
		for _, t := range templates(step, step.Keys) {
			for _, ref := range t.Refs() {
				if ref.Name == "input" && ref.Field != "" {
					sample.Set(ref.Field, "example")
				}
			}
		}
	}
	return sample
}

func (in *Input) sample() any {
	if given := in.Default.Source(); given != nil {
		return given
	}
	switch in.Type {
	case "object":
		fields := value.NewObject()
		for _, field := range in.Fields {
			fields.Set(field.Name, field.sample())
		}
		return fields
	case "list":
		if in.Items == nil {
			return []any{}
		}
		return []any{in.Items.sample()}
	case "integer", "decimal":
		return 1
	case "boolean":
		return true
	case "date":
		return "2027-01-31"
	}
	return "example"
}
