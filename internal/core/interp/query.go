package interp

import (
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// TakeQuery makes the input the body's fields over the query's, as it is for a request on /http/.
// A body that has no fields stays the input. The query must be one that can be read.
func (a *Arrival) TakeQuery() {
	fields, isObject := a.Body.Value.(*value.Object)
	if a.Event.Query == "" || !isObject && a.Body.Value != nil {
		return
	}
	input, _ := wire.ReadQuery(a.Event.Query)
	for name, v := range fields.All() {
		input.Set(name, v)
	}
	a.Input = &wire.Body{Value: input, Textual: a.Body.Textual || !isObject}
}
