package config

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/script"
)

// ScriptStep is the keys of a `script` step.
type ScriptStep struct {
	Script string `json:"script,omitzero" kind:"true" doc:"Runs a JavaScript file's main, or its apia_http, whose return value is the reply."`
	// ScriptSource is the file's text, which a job carries with its steps.
	ScriptSource string `json:"script_source,omitzero" doc:"-"`
	// ScriptAnswers is set for a script with apia_http.
	ScriptAnswers bool `json:"script_answers,omitzero" doc:"-"`
}

// mayReply reports whether the script may answer the sender.
func (s *ScriptStep) mayReply() bool { return s.ScriptAnswers }

// Repliers lists the steps that may answer the sender.
func (p *Plan) Repliers() []*Step {
	steps := repliers(p.Steps)
	for _, service := range p.Services {
		steps = append(steps, repliers(service.Steps)...)
	}
	return steps
}

func repliers(steps []*Step) (found []*Step) {
	for _, step := range steps {
		found = append(found, repliers(step.Steps)...)
		if step.Kind == "reply" || step.mayReply() {
			found = append(found, step)
		}
	}
	return found
}

// ReadsRequest reports whether a script reads the request for itself, in whatever format.
func (p *Plan) ReadsRequest() bool {
	return slices.ContainsFunc(p.Repliers(), func(step *Step) bool { return step.ScriptAnswers })
}

func (c *checker) script(step *Step, _ scope, _ string) {
	if step.Timeout.Std() > script.LongestRun {
		c.fail(step.At("timeout"), "a script may run for %s at most.", job.Duration(script.LongestRun))
	}
	path := step.Resolve(step.Script)
	if !slices.Contains(c.Files, path) {
		c.Files = append(c.Files, path)
	}
	data, err := readLimited(path)
	if errors.Is(err, fs.ErrNotExist) {
		c.fail(step.At("script"), "there is no script at %s.", path)
		return
	}
	var program *script.Program
	if err == nil {
		step.ScriptSource, err = script.Decode(step.Script, data)
	}
	if err == nil {
		program, err = script.Compile(step.Script, step.ScriptSource)
	}
	if err != nil {
		c.fail(step.At("script"), "%v.", err)
		return
	}
	step.ScriptAnswers = program.Answers()
}
