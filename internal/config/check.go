package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/suggest"
)

// Checker finds the faults that only show between values, and fills in defaults.
type Checker struct {
	*Config
	decoder *decoder
}

func (c *Checker) check() {
	if c.file == "" {
		c.file = c.Files[0] // an empty file has no place of its own
	}
	c.queues()
	for _, caller := range Sorted(c.Callers) {
		c.caller(caller)
	}
	for _, connector := range Sorted(c.Connectors) {
		c.connector(connector)
	}
	c.triggers()
	for _, integration := range Sorted(c.Integrations) {
		c.integration(integration)
	}
	for _, service := range Sorted(c.Services) {
		c.service(service, label("service", service.Name))
	}
	c.recursion()
	for _, agent := range Sorted(c.Agents) {
		c.agent(agent)
	}
	if len(c.Agents)+len(c.Integrations) == 0 {
		c.Fail(c.Source, "the config has no agents. `undercover init` writes one to start from.")
	}
	if len(c.decoder.problems) == 0 {
		for _, agent := range c.Agents {
			agent.plan(c.Config)
		}
		for _, integration := range c.Integrations {
			integration.plan()
		}
	}
}

// Fail reports a problem, unless the value has one already.
func (c *Checker) Fail(at Source, format string, args ...any) {
	if !c.decoder.unread[at.node] {
		c.Note(at, format, args...)
	}
}

// Note reports a problem in any case.
func (c *Checker) Note(at Source, format string, args ...any) {
	c.decoder.problems.add(at, format, args...)
}

func label(kind, name string) string { return kind + ` "` + name + `"` }

// Lookup finds the thing that a key of owner names, or reports that it doesn't exist.
func Lookup[T any](c *Checker, at Source, owner, kind, name string, things map[string]*T) *T {
	thing := things[name]
	if thing == nil {
		c.Fail(at, "%s uses %s, which doesn't exist.%s", owner, label(kind, name), suggest.Hint(name, Names(things)))
	}
	return thing
}

// kind returns which of a struct's kind keys was written, or fallback if none was, and reports
// the keys that don't go with it. It returns "" after a fault.
func (c *Checker) kind(at Source, thing any, what, fallback string) string {
	fields := Fields(reflect.TypeOf(thing).Elem())
	var all, written []string
	for _, f := range fields {
		if f.IsKind() {
			all = append(all, f.Key)
			if at.Has(f.Key) {
				written = append(written, f.Key)
			}
		}
	}
	switch {
	case len(written) > 1:
		c.Note(at.At(written[1]), "%s has both `%s` and `%s`, and can have only one of them.", what, written[0], written[1])
		return ""
	case len(written) == 0 && fallback == "":
		c.Fail(at, "%s needs one of: %s.", what, strings.Join(all, ", "))
		return ""
	}
	kind := fallback
	if len(written) == 1 {
		kind = written[0]
	}
	for _, f := range fields {
		if kinds := f.Kinds(); kinds != nil && at.Has(f.Key) && !slices.Contains(kinds, kind) {
			c.Note(at.At(f.Key), "`%s` goes with `%s`, not with `%s`.", f.Key, strings.Join(kinds, "` or `"), kind)
		}
	}
	return kind
}

// templates checks the names used by each of a struct's templates, but for the keys in except.
func (c *Checker) templates(at Source, thing any, s scope, except ...string) {
	for key, t := range templates(thing) {
		if !slices.Contains(except, key) {
			c.uses(at.At(key), t, s)
		}
	}
}
