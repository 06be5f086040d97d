package records

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// Type is what a field is declared to hold, or what a table's column does.
type Type string

// The types that a config can declare.
const (
	String  Type = "string"
	Integer Type = "integer"
	Decimal Type = "decimal"
	Boolean Type = "boolean"
	// AnyDate keeps a time and an offset if the value has them.
	AnyDate Type = "date"
)

// The types that only columns have.
const (
	Day       Type = "day"        // a date alone
	LocalTime Type = "local time" // a date and time without an offset; one that has an offset is turned to UTC
	Flag      Type = "flag"       // a small integer, which is how some databases keep a boolean
	Bytes     Type = "bytes"
	Other     Type = "other" // the database reads it
	Untyped   Type = ""
)

// Notation is how a source writes numbers and dates. What it leaves open is read only where it can
// mean one thing.
type Notation struct {
	// Decimal is "." or ",", or empty.
	Decimal string
	// Doubtful is set if, without Decimal, the point in 1.234 may stand between thousands.
	Doubtful bool
	Dates    *DateFormat
}

// Read returns a cell as a type. Blank text is null for all types but strings.
func (n Notation) Read(c Cell, t Type) (Cell, error) {
	if c.Kind == Null || t == Untyped {
		return c, nil
	}
	if t == String {
		return Cell{Text, c.Text}, nil
	}
	text := strings.TrimSpace(c.Text)
	if text == "" && c.Kind != Binary {
		return Cell{}, nil
	}
	read, err := n.read(Cell{c.Kind, text}, t)
	if err != nil {
		return c, fmt.Errorf("%s %w", quote(text), err)
	}
	return read, nil
}

// read returns errors that go on from the value, as in `"abc" isn't a number`.
func (n Notation) read(c Cell, t Type) (Cell, error) {
	switch t {
	case Integer, Decimal:
		return n.number(c, t)
	case Boolean:
		return boolean(c.Text)
	case Flag:
		if b, err := boolean(c.Text); err == nil {
			return b, nil
		}
		return n.number(c, Integer)
	case AnyDate, Day, LocalTime:
		return n.date(c, t)
	case Bytes:
		if _, err := base64.StdEncoding.DecodeString(c.Text); err != nil {
			return c, errors.New("isn't binary data in base64")
		}
		return Cell{Binary, c.Text}, nil
	default:
		return c, nil
	}
}

func boolean(text string) (Cell, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return Cell{Bool, "true"}, nil
	case "false", "f", "no", "n", "0":
		return Cell{Bool, "false"}, nil
	}
	return Cell{}, errors.New("isn't true or false (or yes or no, or 1 or 0)")
}

// quote shows a value in a message.
func quote(text string) string {
	if runes := []rune(text); len(runes) > 60 {
		text = string(runes[:60]) + "…"
	}
	return fmt.Sprintf("%q", text)
}
