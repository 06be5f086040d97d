package transfer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// binding is where a mapper finds its fields in the records that have one set of names.
type binding struct {
	fields *records.Fields
	// picks has a place for each of the map's entries, and key is the key's. They are -1 for none.
	picks []int
	key   int
	input typing
	// object is `record`. It holds the fields in shown, and is filled anew for each record.
	object *value.Object
	shown  []namedPlace
	scope  expression.Scope
	// missing lists the required fields that aren't there, and found counts the wanted that are.
	missing []string
	found   int
	err     error
}

type namedPlace struct {
	name  string
	place int
}

func (m *mapper) bind(fields *records.Fields) *binding {
	if m.binding != nil && m.binding.fields == fields {
		return m.binding
	}
	b := &binding{fields: fields, object: value.NewObject(), input: newTyping(fields, m.From.Types)}
	b.scope = m.Scope(b.object, nil)
	m.binding = b
	places := map[string]int{"": -1}
	for _, name := range m.wanted {
		place, err := fields.Find(name)
		places[name] = place
		b.err = cmp.Or(b.err, err)
		if place >= 0 {
			b.found++
		} else if slices.Contains(m.required, name) {
			b.missing = append(b.missing, name)
		}
	}
	b.key = places[m.From.Key]
	for _, e := range m.entries {
		b.picks = append(b.picks, places[e.pick])
	}
	if m.whole || m.Map == nil {
		b.all(m.whole)
	}
	for _, name := range m.evaluated {
		if places[name] >= 0 {
			b.shown = append(b.shown, namedPlace{name, places[name]})
		}
	}
	return b
}

// all is for a record that is used whole, in which no field may hide another.
func (b *binding) all(shown bool) {
	for place, name := range b.fields.Names {
		if slices.Index(b.fields.Names, name) < place {
			b.err = fmt.Errorf("two fields are called %q; rename one", name)
		}
		if shown {
			b.shown = append(b.shown, namedPlace{name, place})
		}
	}
}
