// Package records holds the flat records of integrations, and reads numbers and dates as people write them.
//
// A record keeps its values as text, so that a million of them pass without being parsed or boxed.
package records

import (
	"errors"
	"slices"

	"github.com/undercover/undercover/internal/data/value"
)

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
	const cellBytes = 24 // without its text
	size := cellBytes * len(r.Cells)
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
	b.Records = append(b.Records, r)
	b.Size += r.Size()
}

// Reset empties the batch.
func (b *Batch) Reset() { *b = Batch{Records: b.Records[:0], cells: b.cells[:0]} }

// Reader gives records one by one. A record's cells are valid until the next call. At the end, the error is io.EOF.
type Reader interface {
	Next() (Record, error)
}
