// Package command is the connector to programs on the hub's own machine.
package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

const commandsAtOnce = 16

func init() {
	connector.Register(connector.Kind{
		ConnectorKind: config.ConnectorKind{
			Name: "command", Takes: []string{"format", "accept", "args"}, Results: []string{"status", "body", "stderr"},
			Statuses: &config.StatusRange{What: "an exit code", Lowest: 1, Highest: 255},
			Settings: func() config.ConnectorSettings { return &Settings{} }, Keys: func() config.CallKeys { return &Keys{} },
		},
		Open: open, Mock: mock,
		Describe: func(call job.Call, description *value.Object) {
			args, _ := value.From(call.Args) // a list of texts is always a value
			description.Set("args", args)
		},
	})
}

// Settings are a connector's keys.
type Settings struct {
	Command []string          `json:"command" kind:"true" doc:"A program and its first arguments, as a list. No shell reads them."`
	Dir     string            `json:"dir" doc:"The folder that it runs in. Default: the config's."`
	Env     map[string]string `json:"env" doc:"Its environment variables, by name."`
}

// Check implements config.ConnectorSettings.
func (s *Settings) Check(c *config.Checker, to *config.Connector) {
	at := to.At("command")
	switch {
	case len(s.Command) == 0 || s.Command[0] == "":
		c.Fail(at, "`command` needs a program.")
	case at.IsScalar() && strings.Contains(s.Command[0], " "):
		c.Fail(at, "no shell splits a command, so write it as a list, such as [lp, -d, office].")
	}
	for name, text := range s.Env {
		if name == "" || strings.Contains(name, "=") {
			c.Fail(to.At("env").At(name), "the name of an environment variable can't be empty, or hold =.")
		}
		c.Secrets.AddUse(name, text)
	}
	option := ""
	for _, arg := range s.Command {
		if name, text, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(arg, "-") {
			c.Secrets.AddUse(name, text)
		} else if !strings.HasPrefix(arg, "-") {
			c.Secrets.AddUse(option, arg)
		}
		option = ""
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			option = arg
		}
	}
	to.Concurrency = cmp.Or(to.Concurrency, commandsAtOnce)
}

// Keys are a call's, beside the step's own `args`.
type Keys struct {
	// PastOptions is set for a command that has "--" among its own arguments.
	PastOptions bool `json:"past_options,omitzero" doc:"-"`
}

// Check implements config.CallKeys.
func (k *Keys) Check(_ *config.Checker, _ *config.Step, to *config.Connector) {
	k.PastOptions = slices.Contains(to.Settings.(*Settings).Command, "--")
}

// Fill implements config.CallKeys.
func (k *Keys) Fill(call *job.Call, step *config.Step, scope expression.Scope, _ *job.Event) (err error) {
	call.Args, err = k.args(step, scope)
	return err
}

// args refuses a value that the program would take for an option.
func (k *Keys) args(step *config.Step, scope expression.Scope) ([]string, error) {
	if step.Args == nil {
		return nil, nil
	}
	values, err := step.Args.List(scope)
	sources, _ := step.Args.Source().([]any)
	args, pastOptions := make([]string, len(values)), k.PastOptions
	for i, v := range values {
		args[i] = value.Text(v)
		_, isText := v.(string)
		written := i < len(sources) && strings.HasPrefix(value.Text(sources[i]), "-")
		if isText && strings.HasPrefix(args[i], "-") && !written && !pastOptions {
			return nil, fmt.Errorf(`the value %.100q would be read as an option. Put "--" before it in args, or join it to its option, as in --name=${ ... }`, args[i])
		}
		pastOptions = pastOptions || written && args[i] == "--"
	}
	return args, err
}

func mock(c *config.Connector, _ *config.Secrets, call job.Call, mock *config.Mock) (any, error) {
	if mock.Status != 0 && !slices.Contains(call.Accept, mock.Status) {
		return nil, (&driver{config: c}).failure(mock.Status, mock.Body.Value(), "")
	}
	return value.NewObject("status", mock.Status, "body", mock.Body.Value(), "stderr", ""), nil
}
