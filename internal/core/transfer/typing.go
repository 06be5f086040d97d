package transfer

import (
	"cmp"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/records"
)

// typing is the declared types of the records that have one set of names.
type typing struct {
	fields *records.Fields
	// types has an entry, or nil, for each field.
	types []*config.FieldType
}

func newTyping(fields *records.Fields, declared map[string]*config.FieldType) typing {
	t := typing{fields: fields}
	if len(declared) > 0 {
		t.types = make([]*config.FieldType, len(fields.Names))
	}
	for name, declaration := range declared {
		if place, _ := fields.Find(name); place >= 0 {
			t.types[place] = declaration
		}
	}
	return t
}

// read converts a source's cells, whose formats say how they are written.
func (t typing) read(cells []records.Cell, notation records.Notation) error {
	return t.each(cells, func(cell records.Cell, declared *config.FieldType) (records.Cell, error) {
		own := notation
		own.Dates = cmp.Or(declared.Format, own.Dates)
		return own.Read(cell, declared.Type)
	})
}

// write converts a target's cells, whose formats say how to write them.
func (t typing) write(cells []records.Cell, notation records.Notation) error {
	return t.each(cells, func(cell records.Cell, declared *config.FieldType) (records.Cell, error) {
		cell, err := notation.Read(cell, declared.Type)
		return declared.Format.Write(cell), err
	})
}

func (t typing) each(cells []records.Cell, convert func(records.Cell, *config.FieldType) (records.Cell, error)) (err error) {
	for i, declared := range t.types {
		if declared == nil {
			continue
		}
		cells[i], err = convert(cells[i], declared)
		if err != nil {
			return fmt.Errorf("%s: %w", t.fields.Names[i], err)
		}
	}
	return nil
}
