package config

// ScriptStep is the keys of a `script` step.
type ScriptStep struct {
	Script string `json:"script,omitzero" kind:"true" doc:"Runs a JavaScript file."`
}

// mayReply reports whether the script may answer the sender.
func (s *ScriptStep) mayReply() bool { return false }

func (c *checker) script(step *Step, _ scope, _ string) { c.fail(step.Source, "TODO") }
