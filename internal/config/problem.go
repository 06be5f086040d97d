package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is one fault in a config.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Problems is the error for a config with faults. It lists them all, one to a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) add(at Source, format string, args ...any) {
	*ps = append(*ps, at.Problem(format, args...))
}

func (ps Problems) sorted() Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(ps)
}

// Problem makes a problem at this place.
func (s Source) Problem(format string, args ...any) Problem {
	p := Problem{File: s.file, Line: 1, Column: 1, Message: fmt.Sprintf(format, args...)}
	if s.node != nil {
		p.Line, p.Column = s.node.Line, s.node.Column
	}
	return p
}
