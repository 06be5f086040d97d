// Package records holds the flat records of integrations, and reads numbers and dates as people write them.
//
// A record keeps its values as text, so that a million of them pass without being parsed or boxed.
package records

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/undercover/undercover/internal/value"
)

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

// Fields names a record's cells. Records with the same names share one, so that what is worked out
// for it holds for them all.
type Fields struct {
	Names []string
}

// Find returns the place of the field with a name, or -1. Unless one has exactly that name, case,
// spaces and punctuation don't matter. It fails if that leaves two.
func (f *Fields) Find(name string) (int, error) {
	folded := Fold(name)
	for _, matches := range []func(string) bool{
		func(other string) bool { return other == name },
		func(other string) bool { return folded != "" && Fold(other) == folded },
	} {
		if i := slices.IndexFunc(f.Names, matches); i >= 0 {
			if again := slices.IndexFunc(f.Names[i+1:], matches); again >= 0 {
				return -1, fmt.Errorf("both %q and %q could be the field %q; rename one", f.Names[i], f.Names[i+1+again], name)
			}
			return i, nil
		}
	}
	return -1, nil
}

// Fold returns what is left of a name without its case, spaces and punctuation.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.Sc) || strings.ContainsRune("%#+", r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// Record is one row, object or element.
type Record struct {
	Fields *Fields
	Cells  []Cell
	// Line is where it begins in its file, or 0.
	Line int
	// Flaw is set if it couldn't be read whole.
	Flaw *Flaw
}

// Flaw is a fault that spoils one record, and not the rest of its file.
type Flaw struct {
	Reason string
	// Source is the record as the file has it.
	Source string
}

// flawField holds a flawed record's source in its value. It keeps a record whose cells may have
// slipped from getting through until a person has looked at it.
const flawField = "#unread"

// Err returns the record's flaw as an error, or nil.
func (r *Record) Err() error {
	if r.Flaw == nil {
		return nil
	}
	return errors.New(r.Flaw.Reason + `; correct the record, and take out its "` + flawField + `" field`)
}

// Object returns the record as a value.
func (r *Record) Object() *value.Object {
	object := value.NewObject()
	for i, cell := range r.Cells {
		object.Set(r.Fields.Names[i], cell.Value())
	}
	if r.Flaw != nil {
		object.Set(flawField, r.Flaw.Source)
	}
	return object
}

// Size is about how many bytes the record takes.
func (r *Record) Size() int {
	size := 24 * len(r.Cells)
	for _, cell := range r.Cells {
		size += len(cell.Text)
	}
	return size
}

// Builder makes records from values. Those in a row that have the same names share their Fields.
type Builder struct {
	fields *Fields
}

// Record is the reverse of Record.Object. Anything but an object gives a record with a flaw.
func (b *Builder) Record(v any) Record {
	object, ok := v.(*value.Object)
	if !ok {
		return Flawed("the record is "+value.Kind(v)+", not a set of fields", value.Text(v))
	}
	if b.fields == nil || !slices.Equal(b.fields.Names, object.Keys()) {
		b.fields = &Fields{Names: object.Keys()}
	}
	r := Record{Fields: b.fields, Cells: make([]Cell, 0, object.Len())}
	for _, field := range object.All() {
		r.Cells = append(r.Cells, CellOf(field))
	}
	if source, ok := object.Lookup(flawField); ok {
		r.Flaw = &Flaw{"the record couldn't be read whole", value.Text(source)}
	}
	return r
}

var noFields = &Fields{}

// Flawed returns a record of which nothing could be read.
func Flawed(reason, source string) Record {
	return Record{Fields: noFields, Flaw: &Flaw{reason, source}}
}

// Batch is a list of records whose memory is used again after Reset.
type Batch struct {
	Records []Record
	// Size is the sum of the records' sizes.
	Size  int
	cells []Cell
}

// Add appends a copy of a record.
func (b *Batch) Add(r Record) {
	start := len(b.cells)
	b.cells = append(b.cells, r.Cells...)
	r.Cells = slices.Clip(b.cells[start:])
	b.Records, b.Size = append(b.Records, r), b.Size+r.Size()
}

// Reset empties the batch.
func (b *Batch) Reset() { b.Records, b.cells, b.Size = b.Records[:0], b.cells[:0], 0 }

// Reader gives records one by one. A record's cells are valid until the next call. At the end, the error is io.EOF.
type Reader interface {
	Next() (Record, error)
}

const unnamed = "column "

// ColumnName is the name of a column, counted from 0, that its file's header leaves blank.
func ColumnName(index int) string { return unnamed + strconv.Itoa(index+1) }

// Unnamed reports whether a name is one of ColumnName's.
func Unnamed(name string) bool {
	number, ok := strings.CutPrefix(name, unnamed)
	return ok && digits(number)
}
