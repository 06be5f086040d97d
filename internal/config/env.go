package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/expression"
	"github.com/undercover/undercover/internal/value"
)

// Env looks up an environment variable, as os.LookupEnv does.
type Env func(name string) (string, bool)

func noEnv(string) (string, bool) { return "", false }

// expand returns a scalar's text, with `env` and `file()` evaluated where they exist.
func (d *decoder) expand(node *yaml.Node, what string) (string, bool) {
	if !strings.Contains(node.Value, "${") || what == "description" {
		return node.Value, true
	}
	if !d.withEnv {
		d.fail(node, "%s can't be an expression.", what)
		return "", false
	}
	t := d.template(node)
	variables, unset := d.variables(node, t)
	if d.unread[node] {
		return "", false
	}
	pieces, err := t.Pieces(func(name string) any {
		if name == "env" {
			return variables
		}
		return d.readSecret
	})
	missing := slices.ContainsFunc(pieces, func(p expression.Piece) bool { return p.IsValue && p.Value == nil })
	switch {
	case unset != "" && (missing || err != nil):
		d.fail(node, "the environment variable %s is unset or empty. Set it, or give a default: ${ env.%s ?? \"...\" }.", unset, unset)
	case err != nil:
		d.fail(node, "%s.", d.config.Secrets.Hide(err.Error()))
	}
	return expression.Join(pieces), !d.unread[node]
}

// variables looks up those that a template uses, and names the first that is unset or empty.
func (d *decoder) variables(node *yaml.Node, t *Template) (variables *value.Object, unset string) {
	variables = value.NewObject()
	for _, ref := range t.Refs() {
		switch ref.Name {
		case "file":
		case "env":
			text, isSet := d.env(ref.Field)
			if !isSet || text == "" {
				unset = cmp.Or(unset, ref.Field)
				continue
			}
			variables.Set(ref.Field, text)
			d.config.Secrets.addVariable(ref.Field, text)
		default:
			d.fail(node, "there is no %q here, only env and file(). Values from a job belong in its step.", ref.Name)
		}
	}
	return variables, unset
}

// readSecret is `file()`. It drops the line break that editors add.
func (d *decoder) readSecret(path string) (string, error) {
	path = Source{file: d.file}.Resolve(path)
	data, err := readLimited(path)
	text := strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
	d.config.Files = append(d.config.Files, path)
	d.config.Secrets.addSetting(text)
	return text, err
}

func needsOnlySecrets(text string) bool {
	t, err := expression.Compile(text)
	return err == nil && !t.Constant() && !slices.ContainsFunc(t.Refs(), func(ref expression.Ref) bool { return ref.Name != "env" && ref.Name != "file" })
}
