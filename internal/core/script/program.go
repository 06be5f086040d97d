// Package script runs users' JavaScript, on goja. A script is a function of the values that it is
// given: it reaches no file, network or other script, so it may safely be run again.
package script

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSource leaves room in a job, which carries its scripts.
const maxSource = 512 << 10

// The functions that a script may begin at.
const (
	mainEntry = "main"
	httpEntry = "apia_http"
)

// Program is a compiled script. It is safe for concurrent use.
type Program struct {
	name, entry string
	code        *goja.Program
}

// Answers reports whether the script is one for xMatters, whose return value answers the sender.
func (p *Program) Answers() bool { return p.entry == httpEntry }

// Decode returns the text of a script's file.
func Decode(name string, data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("%s isn't UTF-8 text; save it as that", name)
	case len(text) > maxSource:
		return "", fmt.Errorf("%s has %d KiB, and a script may have %d", name, len(text)>>10, maxSource>>10)
	}
	return string(text), nil
}

var compiled, _ = lru.New[[2]string, *Program](256)

// Compile compiles a script. Its error gives the name, line and column.
func Compile(name, source string) (*Program, error) {
	if p, ok := compiled.Get([2]string{name, source}); ok {
		return p, nil
	}
	// A comment that names a source map would have the parser read that file.
	tree, err := goja.Parse(name, source, parser.WithDisableSourceMaps)
	p := &Program{name: name}
	if err == nil {
		checkSizes(reflect.ValueOf(tree.Body))
		p.code, err = goja.CompileAST(tree, false)
	}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && syntax.File != nil {
		at := syntax.File.Position(syntax.Offset)
		return nil, fmt.Errorf("%s:%d:%d: %s", name, at.Line, at.Column, syntax.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	switch names := declared(tree); {
	case slices.Contains(names, httpEntry):
		p.entry = httpEntry
	case slices.Contains(names, mainEntry):
		p.entry = mainEntry
	default:
		return nil, fmt.Errorf("%s needs a function %s or %s", name, mainEntry, httpEntry)
	}
	compiled.Add([2]string{name, source}, p)
	return p, nil
}

// declared lists the names that a script declares at its top level.
func declared(tree *ast.Program) (names []string) {
	var bindings []*ast.Binding
	for _, statement := range tree.Body {
		switch statement := statement.(type) {
		case *ast.FunctionDeclaration:
			names = append(names, statement.Function.Name.Name.String())
		case *ast.VariableStatement:
			bindings = append(bindings, statement.List...)
		case *ast.LexicalDeclaration:
			bindings = append(bindings, statement.List...)
		}
	}
	for _, binding := range bindings {
		if identifier, ok := binding.Target.(*ast.Identifier); ok {
			names = append(names, identifier.Name.String())
		}
	}
	return names
}
