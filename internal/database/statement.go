package database

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/records"
	"github.com/undercover/undercover/internal/sqltext"
	"github.com/undercover/undercover/internal/value"
)

// statement is SQL with a placeholder for each of its arguments.
type statement struct {
	dialect sqltext.Dialect
	text    []byte
	args    []records.Cell
}

func (db *DB) sql(text ...string) *statement { return (&statement{dialect: db.dialect}).add(text...) }

func (s *statement) String() string { return string(s.text) }

func (s *statement) add(text ...string) *statement {
	for _, part := range text {
		s.text = append(s.text, part...)
	}
	return s
}

// countBefore matches the end of SQL that only a number can follow.
var countBefore = regexp.MustCompile(`(?i)\b(limit(\s+(\?|\d+)\s*,)?|offset)\s*$`)

func (s *statement) bind(c records.Cell) *statement {
	// MySQL compares text with a number as numbers, so that 0 would equal nearly any name.
	if c.Kind == records.Number && s.dialect == sqltext.MySQL && !s.mayCount() {
		c.Kind = records.Text
	}
	s.args = append(s.args, c)
	if s.dialect == sqltext.PostgreSQL {
		return s.add("$", strconv.Itoa(len(s.args)))
	}
	return s.add("?")
}

func (s *statement) mayCount() bool { return countBefore.Match(s.text[max(0, len(s.text)-40):]) }

// among adds what follows a value to say that it is, or isn't, in a list. It leaves a bracket open.
func (s *statement) among(list []any, not bool) *statement {
	operator := " in ("
	switch {
	case s.dialect == sqltext.PostgreSQL && not:
		return s.add(" <> all(").bind(records.CellOf(list))
	case s.dialect == sqltext.PostgreSQL:
		return s.add(" = any(").bind(records.CellOf(list))
	case not:
		operator = " not in ("
	}
	s.add(operator)
	switch {
	case s.dialect == sqltext.SQLite:
		// With the +, the items take the type of what they are compared to.
		return s.add("select +value from json_each(").bind(records.CellOf(list)).add(")")
	case len(list) == 0:
		return s.add("select null from dual where false")
	}
	for i, item := range list {
		s.add(comma(i)).bind(records.CellOf(item))
	}
	return s
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ", "
}

var listBefore = regexp.MustCompile(`(?i)\b(not\s+)?in\s*\(\s*$`)

// written adds a statement from a config. A list that stands alone after `in` gives its items.
func (s *statement) written(w job.Statement) *statement {
	for i, stored := range w.Values {
		v, before := stored.Value(), w.Text[i]
		list, isList := v.([]any)
		in := listBefore.FindStringSubmatch(before)
		if isList && in != nil && strings.HasPrefix(strings.TrimSpace(w.Text[i+1]), ")") {
			s.add(strings.TrimSuffix(before, in[0])).among(list, in[1] != "")
		} else {
			s.add(before).bind(records.CellOf(v))
		}
	}
	return s.add(s.dialect.Trim(w.Text[len(w.Values)]))
}

// bytesOf returns what a cell stands for in a binary column.
func bytesOf(c records.Cell) []byte {
	if c.Kind != records.Binary {
		return []byte(c.Text)
	}
	data, _ := base64.StdEncoding.DecodeString(c.Text) // a Binary cell is valid
	return data
}

func binaryCell(data []byte) records.Cell { return records.CellOf(value.Bytes(data)) }
