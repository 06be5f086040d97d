package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// mapper turns a source's records into a target's: it reads their types, applies the map, and
// writes the target's types.
type mapper struct {
	*interp.Transfer
	notation records.Notation
	// entries are the map's fields, unless it is absent or can only be evaluated whole.
	entries []entry
	// known is the fields of every mapped record, or nil if they may differ.
	known *records.Fields
	// wanted lists the source's fields that the integration names, and required those of them that have no fallback.
	wanted, required []string
	// evaluated lists those that expressions need as values, and whole is set if they need all.
	evaluated []string
	whole     bool

	binding *binding
	typed   []records.Cell
	cells   []records.Cell
	builder records.Builder
	output  typing
	mapped  records.Batch
	items   []item
}

// entry is one field of a map. Most just pick a field of the record, and need no expression run.
type entry struct {
	pick     string
	constant records.Cell
	template *config.Template
}

func newMapper(t *interp.Transfer) *mapper {
	m := &mapper{Transfer: t, notation: records.Notation{Decimal: t.From.Decimal, Dates: t.From.DateFormat}}
	fields, _ := t.Map.Source().(*value.Object)
	if fields.Len() > 0 && !strings.Contains(strings.Join(fields.Keys(), ""), "${") {
		m.known = &records.Fields{Names: fields.Keys()}
		for _, source := range fields.All() {
			m.addEntry(source)
		}
	} else {
		m.note(t.Map, true)
	}
	for _, template := range append(t.To.Request(), t.To.Response) {
		m.note(template, true)
	}
	for _, name := range append(config.Names(t.From.Types), t.From.Key) {
		if name != "" && !slices.Contains(m.wanted, name) {
			m.wanted = append(m.wanted, name)
			m.required = append(m.required, name)
		}
	}
	return m
}

func (m *mapper) addEntry(source any) {
	template, _ := expression.Compile(source) // it compiled as a part of the map
	ref, isField := template.Field()
	e := entry{template: template}
	if isField && ref.Name == "record" && ref.Field != "" {
		e = entry{pick: ref.Field}
	} else if template.Constant() {
		constant, _ := template.Eval(nil) // without expressions, it can't fail
		e = entry{constant: records.CellOf(constant)}
	}
	m.note(template, e.template != nil)
	m.entries = append(m.entries, e)
}

// note adds the fields that a template uses.
func (m *mapper) note(template *config.Template, evaluated bool) {
	optional := strings.Contains(value.Text(template.Source()), "??")
	for _, ref := range template.Refs() {
		if ref.Name != "record" {
			continue
		}
		if ref.Field == "" {
			m.whole = true
			continue
		}
		m.wanted = append(m.wanted, ref.Field)
		if !optional {
			m.required = append(m.required, ref.Field)
		}
		if evaluated {
			m.evaluated = append(m.evaluated, ref.Field)
		}
	}
}

// expect fails unless fields, which all of a source's records have, include those required.
func (m *mapper) expect(fields *records.Fields, source string) error {
	b := m.bind(fields)
	if b.err == nil && len(b.missing) > 0 {
		return missingField(source, b.missing[0], fields)
	}
	if m.Map == nil {
		m.known = fields
	}
	return b.err
}

// expectSomewhere is expect for records whose fields vary: each required one must be in some record.
// Otherwise a mistyped name would be null throughout, and empty a column.
func (m *mapper) expectSomewhere(reader records.Reader, source string) error {
	var first *records.Fields
	missing := slices.Clone(m.required)
	for len(missing) > 0 {
		r, err := reader.Next()
		if errors.Is(err, io.EOF) && first != nil {
			return fmt.Errorf("%w; if the records are deeper in it, set `records` under `from`", missingField(source, missing[0], first))
		} else if err != nil {
			return nil // reading meets it again
		}
		if r.Flaw == nil {
			first = cmp.Or(first, r.Fields)
			absent := m.bind(r.Fields).missing
			missing = slices.DeleteFunc(missing, func(name string) bool { return !slices.Contains(absent, name) })
		}
	}
	return nil
}

func missingField(source, name string, fields *records.Fields) error {
	return fmt.Errorf("%s has no field %q, only %s; for a field that may be missing, write ${ record[%[2]q] ?? null }", source, name, list(fields.Names))
}

func list(names []string) string {
	if len(names) > 20 {
		return strings.Join(names[:20], ", ") + " and more"
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// apply maps a batch. The items are valid until the next call.
func (m *mapper) apply(batch []records.Record, firstNumber int) []item {
	m.items = m.items[:0]
	m.mapped.Reset()
	for i := range batch {
		it := item{number: firstNumber + i, source: &batch[i]}
		it.mapped, it.err = m.record(it.source)
		if it.err == nil {
			m.mapped.Add(it.mapped)
			it.mapped = m.mapped.Records[len(m.mapped.Records)-1]
		}
		m.items = append(m.items, it)
	}
	return m.items
}

func (m *mapper) record(source *records.Record) (out records.Record, err error) {
	b, err := m.read(source)
	switch {
	case err != nil:
		return out, err
	case m.entries != nil:
		out, err = m.fill(b)
	case m.Map == nil:
		out = records.Record{Fields: source.Fields, Cells: m.typed}
	default:
		var fields *value.Object
		fields, err = m.Map.Object(b.scope)
		out = m.builder.Record(fields)
	}
	if err != nil || len(m.To.Types) == 0 {
		return out, err
	}
	if m.output.fields != out.Fields {
		m.output = newTyping(out.Fields, m.To.Types)
	}
	return out, m.output.write(out.Cells, m.notation)
}

// read puts a record's cells, with their types, into typed and into the binding's object.
func (m *mapper) read(source *records.Record) (*binding, error) {
	if err := source.Err(); err != nil {
		return nil, err
	}
	b := m.bind(source.Fields)
	if b.err != nil {
		return nil, b.err
	}
	if m.Map != nil && len(b.missing) > 0 && b.found == 0 {
		return nil, fmt.Errorf("the record has none of the fields that the integration names, such as %q; it has %s", b.missing[0], list(source.Fields.Names))
	}
	m.typed = append(m.typed[:0], source.Cells...)
	if err := b.input.read(m.typed, m.notation); err != nil {
		return nil, err
	}
	for _, field := range b.shown {
		b.object.Set(field.name, m.cell(field.place).Value())
	}
	return b, nil
}

func (m *mapper) cell(place int) records.Cell {
	if place < 0 {
		return records.Cell{}
	}
	return m.typed[place]
}

func (m *mapper) fill(b *binding) (records.Record, error) {
	m.cells = m.cells[:0]
	for i := range m.entries {
		e := &m.entries[i]
		cell := e.constant
		if e.pick != "" {
			cell = m.cell(b.picks[i])
		} else if e.template != nil {
			v, err := e.template.Eval(b.scope)
			if err != nil {
				return records.Record{}, fmt.Errorf("%s: %w", m.known.Names[i], err)
			}
			cell = records.CellOf(v)
		}
		m.cells = append(m.cells, cell)
	}
	return records.Record{Fields: m.known, Cells: m.cells}, nil
}
