package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

// ErrUnclosed is the cause of the error for a ${ with no closing brace.
var ErrUnclosed = errors.New("has no closing }")

// part is a stretch of a string: an expression, or else literal text.
type part struct {
	literal string
	program *program
}

type parts []part

// split cuts a string into its literal text and its compiled expressions. $${ stands for ${.
func split(text string) (parts, error) {
	var out parts
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			out = append(out, part{literal: literal.String()})
			literal.Reset()
		}
	}
	for {
		before, rest, found := strings.Cut(text, "${")
		if escaped, ok := strings.CutSuffix(before, "$"); ok && found {
			literal.WriteString(escaped + "${")
			text = rest
			continue
		}
		literal.WriteString(before)
		flush()
		if !found {
			return out, nil
		}
		end := closingBrace(rest)
		if end < 0 {
			return nil, fmt.Errorf("${%s %w", strings.TrimRight(rest, " \n"), ErrUnclosed)
		}
		program, err := compileProgram(strings.TrimSpace(rest[:end]))
		if err != nil {
			return nil, err
		}
		out = append(out, part{program: program})
		text = rest[end+1:]
	}
}

// closingBrace finds the } that ends an expression, past its own braces and strings.
func closingBrace(code string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(code); i++ {
		switch c := code[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			if depth == 0 {
				return i
			}
			depth--
		}
	}
	return -1
}

func (ps parts) eval(scope Scope) (any, error) {
	// A YAML block (| or >) ends in a line break that its writer doesn't see.
	if len(ps) > 0 && ps[0].program != nil && (len(ps) == 1 || len(ps) == 2 && ps[1].literal == "\n") {
		return ps[0].program.run(scope)
	}
	pieces, err := ps.pieces(scope)
	return Join(pieces), err
}

// Join writes pieces as one text, with nothing escaped.
func Join(pieces []Piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Literal)
		text.WriteString(value.Text(piece.Value))
	}
	return text.String()
}

func (ps parts) pieces(scope Scope) ([]Piece, error) {
	pieces := make([]Piece, len(ps))
	for i, p := range ps {
		pieces[i] = Piece{Literal: p.literal, IsValue: p.program != nil}
		if p.program == nil {
			continue
		}
		v, err := p.program.run(scope)
		if err != nil {
			return nil, err
		}
		pieces[i].Value = v
	}
	return pieces, nil
}

// Piece is a stretch of evaluated text: either as the config wrote it, or an expression's value.
type Piece struct {
	Literal string
	Value   any
	IsValue bool
}
