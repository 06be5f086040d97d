package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	quoteHint   = "YAML splits or cuts an expression at \": \", at \" #\" and inside [ ] or { }; put the whole value in quotes."
	noBreakHint = "there is a no-break space here, as in text copied from a web page, and YAML doesn't take it for a space. Replace each with a plain one."

	noBreakSpace = `[\x{A0}\x{2007}\x{202F}]`
)

var (
	yamlError     = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	tabIndented   = regexp.MustCompile(`^ *\t`)
	// noBreakLayout matches a no-break space that indents, or that follows a list's - or a key's colon.
	noBreakLayout = regexp.MustCompile(`^[\s-]*([\w.-]+:)?` + noBreakSpace)
	noBreakEnd    = regexp.MustCompile(noBreakSpace + `$`)
	curlyQuoted   = regexp.MustCompile(`^[“„‘][^“”‘’]*[”“’]$`)
	// exposed matches an expression that YAML would misread, unless it is in quotes.
	exposed = regexp.MustCompile(`^[^'"#]*(\$\{[^}]*(: | #)|[\[{][^'"]*\$\{)`)
)

// syntaxProblem explains YAML that doesn't parse. The parser may name the line before the faulty one.
func syntaxProblem(file string, data []byte, err error) Problem {
	lines := strings.Split(strings.TrimPrefix(string(data), "\uFEFF"), "\n")
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "```"):
			return Problem{file, i + 1, 1, "this line is a Markdown fence, not YAML. Remove the ``` lines, and any text outside them."}
		case noBreakLayout.MatchString(line):
			return Problem{file, i + 1, 1, noBreakHint}
		}
	}
	if match := unknownAnchor.FindStringSubmatch(err.Error()); match != nil {
		// The parser's own message has the name, which may be a password that begins with *.
		i := max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "*"+match[1]) }))
		return Problem{file, i + 1, strings.Index(lines[i], "*"+match[1]) + 1, "YAML takes a value that begins with * for an alias, and no anchor has this name. Put the value in quotes."}
	}
	p := Problem{File: file, Line: 1, Column: 1, Message: err.Error()}
	if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		p.Line = max(line, 1)
		p.Message = "this isn't valid YAML: " + match[2] + "."
	}
	for i := p.Line - 1; i < min(p.Line+1, len(lines)); i++ {
		switch {
		case tabIndented.MatchString(lines[i]):
			return Problem{file, i + 1, 1, p.Message + " Indent with spaces, not tabs."}
		case exposed.MatchString(lines[i]):
			return Problem{file, i + 1, strings.Index(lines[i], "${") + 1, p.Message + " " + quoteHint}
		}
	}
	return p
}

// pasted reports the first text that a web page or a word processor has changed, in YAML that
// parses all the same, and whether there is one. Text in quotes or in a block is taken as meant.
func (d *decoder) pasted(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return slices.ContainsFunc(node.Content, d.pasted)
	}
	switch {
	case noBreakLayout.MatchString(node.Value), noBreakEnd.MatchString(node.Value):
		d.fail(node, "%s If the text needs it, put the text in quotes.", noBreakHint)
	case curlyQuoted.MatchString(node.Value):
		d.fail(node, "YAML takes curly quotes for part of the text. Write straight ones instead, or around them.")
	default:
		return false
	}
	return true
}
