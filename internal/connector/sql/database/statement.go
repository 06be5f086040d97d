package database

import (
	"encoding/base64"
	"strconv"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
	"github.com/undercover/undercover/internal/data/value"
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

// bind binds a value that a column takes or is compared with. On MySQL a number goes as text, which
// the server reads exactly there. As a number, 0 would equal nearly any name.
func (s *statement) bind(c records.Cell) *statement {
	if c.Kind == records.Number && s.dialect == sqltext.MySQL {
		c.Kind = records.Text
	}
	return s.placeholder(c)
}

// bindFor is bind for a column that is known. MySQL's servers don't all read an offset, or text as a number of bits.
func (s *statement) bindFor(c records.Cell, column *Column) *statement {
	switch {
	case s.dialect != sqltext.MySQL:
	case column.native == "BIT":
		return s.add("cast(").bind(c).add(" as unsigned)")
	case beyondFloat(c) && (column.Type == records.Integer || column.Type == records.Decimal):
		return s.bindMySQLNumber(c) // `in` and `between` would compare text in floating point
	case column.Type == records.AnyDate:
		if utc, err := (records.Notation{}).Read(c, records.LocalTime); err == nil && utc.Text != c.Text {
			return s.add("convert_tz(").bind(utc).add(", '+00:00', @@session.time_zone)")
		}
	}
	return s.bind(c)
}

func (s *statement) placeholder(c records.Cell) *statement {
	s.args = append(s.args, c)
	if s.dialect == sqltext.PostgreSQL {
		return s.add("$", strconv.Itoa(len(s.args)))
	}
	return s.add("?")
}

// among adds what follows a value to say that it is, or isn't, in a list. It leaves a bracket open.
// Where items are bound one by one, bind does that.
func (s *statement) among(list []any, not bool, bind func(records.Cell) *statement) *statement {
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
		s.add(comma(i))
		bind(records.CellOf(item))
	}
	return s
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ", "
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
