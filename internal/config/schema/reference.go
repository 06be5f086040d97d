package schema

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
)

const preface = `<!-- Made by "go generate ./internal/config/schema" from the tags of the types in internal/config. -->

# Reference

Every key of a config, and of its [test files](testing.md). [Configuration](config.md) explains how they fit together.

- A **template** is any value, and may hold ` + "`${ … }`" + ` expressions.
- A **duration** is written as 500ms, 30s, 5m, 72h or 7d.
- A **status** is an HTTP status such as 404, a class such as 5xx, or a command's exit code.
- One single value may stand for a list of one.

For completion in an editor, run ` + "`undercover schema > undercover.schema.json`" + ` and begin the config with this line.
` + "`undercover schema --test`" + ` prints the schema of test files.

` + "```yaml\n# yaml-language-server: $schema=undercover.schema.json\n```\n\n"

func reference() []byte {
	page := []byte(preface)
	for _, root := range []reflect.Type{configType, casesType} {
		var links []string
		for _, t := range structs(root) {
			links = append(links, link(t))
		}
		page = fmt.Appendf(page, "**%s:** %s\n\n", links[0], strings.Join(links[1:], ", "))
	}
	for _, t := range slices.Concat(structs(configType), structs(casesType)) {
		page = append(page, section(t)...)
	}
	return page[:len(page)-1]
}

func section(t reflect.Type) string {
	text := "## " + title(t) + "\n\n"
	var kinds []string
	rows := "| Key | Type | Meaning |\n|---|---|---|\n"
	for _, f := range config.Fields(t) {
		if f.IsKind() {
			kinds = append(kinds, f.Key)
		}
		kind := typeName(f.Type)
		if f.Choices() != nil {
			kind = alternatives(f.Choices())
		}
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", f.Key, kind, markdown.Replace(describe(f)))
	}
	if len(kinds) > 1 {
		text += "It has only one of " + alternatives(kinds) + ".\n\n"
	}
	if key := config.Shorthand(t); key != "" {
		text += "A single value stands for its `" + key + "`.\n\n"
	}
	return text + rows + "\n"
}

var markdown = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`, "$", `\$`)

// describe is a key's doc tag, with what it goes with.
func describe(f config.Field) string {
	text := f.Tag.Get("doc")
	if kinds := f.Kinds(); kinds != nil {
		text += " With " + alternatives(kinds) + "."
	}
	if kinds := f.Connectors(); kinds != nil {
		text += " For a connector of the kind " + alternatives(kinds) + "."
	}
	if f.Tag.Get("env") == "true" {
		text += " Values here may use `env` and `file()`."
	}
	return text
}

func alternatives(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return "`" + words[0] + "`"
	}
	return "`" + strings.Join(words[:last], "`, `") + "` or `" + words[last] + "`"
}

var scalarNames = map[string]string{"string": "text", "bool": "true or false", "int": "whole number", "float64": "number"}

func typeName(t reflect.Type) string {
	switch shape, inner := shapeOf(t); shape {
	case list:
		return typeName(inner) + " list"
	case oneOrList:
		return typeName(inner) + " or a list of them"
	case byName:
		return typeName(inner) + ", by name"
	case keys:
		return link(inner)
	default:
		if name, ok := scalarNames[inner.Name()]; ok {
			return name
		}
		return strings.ToLower(title(inner))
	}
}

var wordStart = regexp.MustCompile(`[a-z][A-Z][a-z]`)

func title(t reflect.Type) string {
	return wordStart.ReplaceAllStringFunc(t.Name(), func(at string) string { return at[:1] + " " + strings.ToLower(at[1:]) })
}

func link(t reflect.Type) string {
	return "[" + title(t) + "](#" + strings.ReplaceAll(strings.ToLower(title(t)), " ", "-") + ")"
}
