package config

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/script"
)

// ScriptStep is the keys of a `script` step.
type ScriptStep struct {
	Script string `json:"script,omitzero" kind:"true" doc:"Runs a JavaScript file's main, or its apia_http, whose return value is the reply."`
	// ScriptSource is the file's text, which a job carries with its steps.
	ScriptSource string `json:"script_source,omitzero" doc:"-"`
	// ScriptAnswers is set for a script with apia_http.
	ScriptAnswers bool `json:"script_answers,omitzero" doc:"-"`
}

func (c *Checker) script(step *Step, _ scope, _ string) {
	if step.Timeout.Std() > script.LongestRun {
		c.Fail(step.At("timeout"), "a script may run for %s at most.", job.Duration(script.LongestRun))
	}
	path := step.Resolve(step.Script)
	if !slices.Contains(c.Files, path) {
		c.Files = append(c.Files, path)
	}
	data, err := readLimited(path)
	if errors.Is(err, fs.ErrNotExist) {
		c.Fail(step.At("script"), "there is no script at %s.", path)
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
		c.Fail(step.At("script"), "%v.", err)
		return
	}
	step.ScriptAnswers = program.Answers()
}
