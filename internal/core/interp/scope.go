package interp

import (
	"maps"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// scope gives expressions the names that exist at the cursor.
func (m *Machine) scope(name string) any {
	f := m.top()
	switch name {
	case "input":
		return f.input()
	case "steps":
		// A copy, as the frame's own goes on growing and a result may hold this one.
		return f.values.Clone()
	case "event":
		return m.event.value()
	case "job":
		return value.NewObject("id", m.job.ID)
	case "item":
		return f.items[m.cursor().Item]
	case "index":
		return m.cursor().Item
	}
	return nil
}

func (m *Machine) jobInput() any {
	if m.job.Input != nil {
		return m.job.Input.Value()
	}
	if m.job.Given != nil {
		return orEmpty(m.job.Given.Value())
	}
	return orEmpty(m.event.bodyValue())
}

// storedInput returns the input at the cursor if that is the event's body, and an object in its stored form.
func (m *Machine) storedInput() value.Doc {
	j := m.job
	if len(m.frames) > 1 || j.Input != nil || j.Given != nil || j.Event.Body != nil || j.Event.ContentType() != wire.JSONType {
		return nil
	}
	return value.Doc(j.Event.Raw.JSON)
}

// Input returns a job's input.
func Input(j *job.Job) any { return (&Machine{job: j, event: eventView{event: &j.Event}}).jobInput() }

// orEmpty lets input.name be null for an event without a body.
func orEmpty(input any) any {
	if input == nil {
		return value.NewObject()
	}
	return input
}

// eventView is an event as expressions see it. It reads the body once, and only if asked.
type eventView struct {
	event  *job.Event
	body   any
	parsed bool
	object *value.Object
}

func (v *eventView) bodyValue() any {
	if !v.parsed {
		v.parsed = true
		if v.event.Body != nil {
			v.body = v.event.Body.Value()
		} else {
			body, _ := wire.Read(v.event.ContentType(), v.event.Raw.Data()) // it was read when it was accepted
			v.body = body.Value
		}
	}
	return v.body
}

func (v *eventView) value() *value.Object {
	if v.object != nil {
		return v.object
	}
	e := v.event
	query, _ := wire.ReadQuery(e.Query)
	var caller any
	if e.Caller != "" {
		caller = e.Caller
	}
	v.object = value.NewObject(
		"body", v.bodyValue(), "raw", value.FromBytes(e.Raw.Data()), "headers", TextObject(e.Headers), "query", query,
		"method", e.Method, "path", e.Path, "caller", caller, "time", e.Time.Format("2006-01-02T15:04:05.999999Z07:00"))
	for name, text := range TextObject(e.Fields).All() {
		v.object.Set(name, text)
	}
	return v.object
}

// TextObject turns a map of texts, such as headers, into an object ordered by name.
func TextObject(texts map[string]string) *value.Object {
	object := value.NewObject()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		object.Set(name, texts[name])
	}
	return object
}
