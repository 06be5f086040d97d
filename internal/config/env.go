package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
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
	// The text may hold a secret, so no message here quotes it, or passes on an error that does.
	t, err := expression.Compile(node.Value)
	if errors.Is(err, expression.ErrUnclosed) && node.Style == 0 {
		d.fail(node, "an expression in %s has no closing }. %s", what, quoteHint)
		return "", false
	} else if err != nil {
		d.fail(node, "an expression in %s can't be read. Write one such as ${ env.NAME ?? \"default\" }, or $${ for a literal ${.", what)
		return "", false
	}
	variables, unset := d.variables(node, t)
	if d.unread[node] {
		return "", false
	}
	var unreadable error
	names := map[string]any{"env": variables, "secret": d.markSecret, "file": func(path string) (text string, _ error) {
		text, unreadable = d.readSecret(path)
		return text, unreadable
	}}
	pieces, err := t.Pieces(func(name string) any { return names[name] })
	missing := slices.ContainsFunc(pieces, func(p expression.Piece) bool { return p.IsValue && p.Value == nil })
	switch {
	case unset != "" && (missing || err != nil):
		d.fail(node, "the environment variable %s is unset or empty. Set it, or give a default: ${ env.%s ?? \"...\" }.", unset, unset)
	case unreadable != nil:
		d.fail(node, "%v.", unreadable)
	case err != nil:
		d.fail(node, "an expression in %s fails on the values that it is given.", what)
	}
	return expression.Join(pieces), !d.unread[node]
}

// markSecret is `secret()`, for a credential that stands where nothing else says that it is one.
func (d *decoder) markSecret(text string) string {
	d.config.Secrets.AddCredential(text)
	return text
}

// settingNames are what the expressions under callers and connectors can use.
var settingNames = []string{"env", "file", "secret"}

// variables looks up those that a template uses, and names the first that is unset or empty.
func (d *decoder) variables(node *yaml.Node, t *Template) (variables *value.Object, unset string) {
	variables = value.NewObject()
	for _, ref := range t.Refs() {
		switch ref.Name {
		case "file", "secret":
		case "env":
			text, isSet := d.env(ref.Field)
			if !isSet || text == "" {
				unset = cmp.Or(unset, ref.Field)
				continue
			}
			variables.Set(ref.Field, text)
			d.config.Secrets.addSetting(text)
		default:
			d.fail(node, "an expression here can use only env, file() and secret(). Values from a job belong in its step.")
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
	return err == nil && !t.Constant() && !slices.ContainsFunc(t.Refs(), func(ref expression.Ref) bool { return !slices.Contains(settingNames, ref.Name) })
}
