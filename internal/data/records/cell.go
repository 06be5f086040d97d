package records

import "github.com/undercover/undercover/internal/data/value"

// Kind says how to take a cell's text.
type Kind uint8

// The kinds. Their numbers are stored in checkpoints.
const (
	Null   Kind = iota
	Text        // any text
	Number      // as JSON writes one
	Bool        // true or false
	Date        // ISO 8601, with or without a time
	JSON        // a list, an object, or a JSON column's document
	Binary      // in base64
)

// Cell is one value of a record.
type Cell struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

// CellOf returns the cell for a value.
func CellOf(v any) Cell {
	kind := JSON
	switch v.(type) {
	case nil:
		kind = Null
	case string:
		kind = Text
	case int, float64, value.Number:
		kind = Number
	case bool:
		kind = Bool
	case value.Bytes:
		kind = Binary
	}
	return Cell{kind, value.Text(v)}
}

// Value returns the cell as expressions see it.
func (c Cell) Value() any {
	switch c.Kind {
	case Null:
		return nil
	case Number, Bool, JSON:
		return value.Doc(c.Text).Value()
	default:
		return c.Text
	}
}
