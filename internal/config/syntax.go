package config

import (
	"regexp"
	"strconv"
	"strings"
)

const quoteHint = "YAML splits or cuts an expression at \": \", at \" #\" and inside [ ] or { }; put the whole value in quotes."

var (
	yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	// exposed matches an expression that YAML would misread, unless it is in quotes.
	exposed = regexp.MustCompile(`^[^'"#]*(\$\{[^}]*(: | #)|[\[{][^'"]*\$\{)`)
)

// syntaxProblem explains YAML that doesn't parse. The parser may name the line before the faulty one.
func syntaxProblem(file string, data []byte, err error) Problem {
	p := Problem{File: file, Line: 1, Column: 1, Message: err.Error()}
	if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		p.Line, p.Message = max(line, 1), "this isn't valid YAML: "+match[2]+"."
	}
	lines := strings.Split(string(data), "\n")
	for i := p.Line - 1; i < min(p.Line+1, len(lines)); i++ {
		indent := lines[i][:len(lines[i])-len(strings.TrimLeft(lines[i], " \t"))]
		if strings.Contains(indent, "\t") {
			p.Line, p.Message = i+1, p.Message+" Indent with spaces, not tabs."
			break
		}
		if exposed.MatchString(lines[i]) {
			p.Line = i + 1
			p.Column = strings.Index(lines[i], "${") + 1
			p.Message = p.Message + " " + quoteHint
			break
		}
	}
	return p
}
