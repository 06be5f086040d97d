package config

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/suggest"
)

// decoder fills the config's types from YAML nodes. Unlike the library's, it goes on after a
// fault, and remembers where each thing was written.
type decoder struct {
	config   *Config
	env      Env
	file     string
	problems Problems
	// unread marks nodes that already have a problem, so that checks don't add a second.
	unread map[*yaml.Node]bool
	// withEnv is set inside the sections where `env` and `file()` exist.
	withEnv bool
	// trusting is set where a secret that can't be had is no fault.
	trusting bool
}

// shorthand is a struct that may be written as the value of just one of its keys.
type shorthand interface{ ShorthandKey() string }

// sourced is a struct that embeds Source.
type sourced interface{ source() *Source }

// nameable is a struct that embeds Named.
type nameable interface{ named() *Named }

// selfDecoder is a type with a YAML form of its own.
type selfDecoder interface {
	decodeYAML(d *decoder, node *yaml.Node, what string)
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	d.unread[node] = true
	d.problems.add(Source{d.file, node}, format, args...)
}

// decode fills target from node. what names the value in messages.
func (d *decoder) decode(node *yaml.Node, target reflect.Value, what string) {
	node = resolved(node)
	if target.Type() == reflect.TypeFor[*expression.Template]() {
		target.Set(reflect.ValueOf(d.keyedTemplate(node, what)))
		return
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if thing, ok := target.Addr().Interface().(sourced); ok {
		*thing.source() = Source{d.file, node}
	}
	if node.Tag == "!!null" && !IsScalar(target.Type()) {
		return
	}
	if custom, ok := target.Addr().Interface().(selfDecoder); ok {
		custom.decodeYAML(d, node, what)
		return
	}
	switch {
	case IsScalar(target.Type()):
		d.scalar(node, target, what)
	case target.Kind() == reflect.Slice:
		d.list(node, target, what)
	case target.Kind() == reflect.Map:
		d.mapping(node, target, what)
	default:
		d.structure(node, target, what)
	}
}

func (d *decoder) structure(node *yaml.Node, target reflect.Value, what string) {
	fields := Fields(target.Type())
	entries := pairs(node)
	if key := Shorthand(target.Type()); key != "" && node.Kind == yaml.ScalarNode {
		entries = []pair{{&yaml.Node{Value: key}, node}}
	} else if !d.isMapping(node, what) {
		return
	}
	for _, entry := range d.distinct(entries) {
		key := entry.key.Value
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == key })
		if i < 0 {
			d.unread[node] = true // the key may be one that checks would miss
			d.fail(entry.key, "%s has no key %q.%s", what, d.shownKey(entry, keysOf(fields)), keyHint(key, keysOf(fields)))
			continue
		}
		// A kind's keys are decoded once the kind is known.
		if fields[i].of == nil {
			d.field(entry.value, target, fields[i])
		}
	}
}

func (d *decoder) field(node *yaml.Node, target reflect.Value, f Field) {
	outer := d.withEnv
	d.withEnv = outer || f.Tag.Get("env") == "true"
	field := target.FieldByIndex(f.Index)
	d.decode(node, field, f.Key)
	d.withEnv = outer
	if choices := f.Choices(); choices != nil && !d.unread[node] && !slices.Contains(choices, field.String()) {
		d.fail(node, "%s can't be %q.%s", f.Key, d.shownChoice(field.String(), choices), suggest.Hint(field.String(), choices))
	}
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

// mapping adds to target, which an earlier file may have begun.
func (d *decoder) mapping(node *yaml.Node, target reflect.Value, what string) {
	if !d.isMapping(node, what) {
		return
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, entry := range d.distinct(pairs(node)) {
		name := reflect.ValueOf(entry.key.Value)
		label := fmt.Sprintf("%s %q", singular(what), d.shownKey(entry, nil))
		item := reflect.New(target.Type().Elem()).Elem()
		d.decode(entry.value, item, label)
		if thing, ok := item.Interface().(nameable); ok {
			thing.named().Name = entry.key.Value
			if !validName.MatchString(entry.key.Value) {
				d.fail(entry.key, "the name of %s may hold only letters, digits, - _ and . (100 at most).", label)
				thing.named().Name = d.shownKey(entry, nil)
			}
			if first := target.MapIndex(name); first.IsValid() {
				at := first.Interface().(nameable).named().Source
				d.fail(entry.key, "%s is also defined in %s, near line %d.", label, at.file, at.node.Line)
			}
		}
		target.SetMapIndex(name, item)
	}
}

func (d *decoder) isMapping(node *yaml.Node, what string) bool {
	if node.Kind != yaml.MappingNode {
		d.fail(node, "%s must be a set of `key: value` lines, not %s.", what, describe(node))
	}
	return node.Kind == yaml.MappingNode
}

// distinct reports keys that stand twice, or that are the first half of a split expression.
func (d *decoder) distinct(entries []pair) []pair {
	seen := make(map[string]int, len(entries))
	return slices.DeleteFunc(entries, func(entry pair) bool {
		line, twice := seen[entry.key.Value]
		seen[entry.key.Value] = entry.key.Line
		split := strings.Count(entry.key.Value, "${") > strings.Count(entry.key.Value, "}")
		switch {
		case split:
			d.fail(entry.key, "%s", quoteHint)
		case twice:
			d.fail(entry.key, "the key %q is also on line %d.", d.shownKey(entry, nil), line)
		}
		return split || twice
	})
}

// list takes a single value for a list of one.
func (d *decoder) list(node *yaml.Node, target reflect.Value, what string) {
	items := node.Content
	if node.Kind == yaml.ScalarNode {
		items = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode {
		d.fail(node, "%s must be a list, with a - before each item.", what)
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, target.Index(i), "this "+singular(what))
	}
}

func (d *decoder) scalar(node *yaml.Node, target reflect.Value, what string) {
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		d.fail(node, "%s must be a single value, not %s.", what, describe(node))
		return
	}
	known := len(d.problems)
	text, ok := d.expand(node, what)
	if !ok && d.trusting && d.withEnv && needsOnlySecrets(node.Value) {
		// The node stays unread, so no check looks at the text that stands in for it.
		d.problems = d.problems[:known]
		_ = setScalar(target, fmt.Sprintf("secret-%d-%d-%s", node.Line, node.Column, d.file))
	}
	if !ok {
		return
	}
	if err := setScalar(target, text); err != nil {
		d.fail(node, "%s: %s.", what, strings.ReplaceAll(d.config.Secrets.Hide(err.Error()), strconv.Quote(text), strconv.Quote(d.shownScalar(text))))
	}
}

func setScalar(target reflect.Value, text string) error {
	if custom, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return custom.UnmarshalText([]byte(text))
	}
	switch target.Kind() {
	case reflect.Bool:
		on := slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(text))
		if !on && !slices.Contains([]string{"false", "no", "off"}, strings.ToLower(text)) {
			return fmt.Errorf("%q must be true or false", text)
		}
		target.SetBool(on)
	case reflect.Int:
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 0 {
			return fmt.Errorf("%q must be a whole number, not below 0", text)
		}
		target.SetInt(n)
	case reflect.Float64:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !(f >= 0 && f < 1e15) {
			return fmt.Errorf("%q must be a number, not below 0", text)
		}
		target.SetFloat(f)
	default:
		target.SetString(text)
	}
	return nil
}

// singular names one item of a list or a mapping.
func singular(what string) string {
	if what == "statuses" {
		return "status"
	}
	return strings.TrimSuffix(what, "s")
}

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return "a set of keys"
	case node.Tag == "!!null":
		return "empty"
	}
	return "a single value"
}
