package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
)

// Parameters are named values in XML: those of an eventmsg, or of a SOAP request. XML alone can't
// tell a list of one from its item, or a wrapper from a structure, so they are read against the
// inputs that a service declares.
type Parameters struct {
	// holder has a child for each value.
	holder *Element
	// eventMsg is set for IBM's dialect: text is padded, a `type` attribute names a value's type, and
	// a parameter that is a list always wraps its items.
	eventMsg bool
}

// ParametersIn returns the parameters of a SOAP operation's element.
func ParametersIn(operation *Element) *Parameters { return &Parameters{holder: operation} }

// Read gives each value the shape that inputs declare, which may be none. It leaves declared
// scalars as text, for [config.Inputs.Fit] to check.
func (p *Parameters) Read(inputs config.Inputs) (*value.Object, error) {
	r := parameterReader{eventMsg: p.eventMsg}
	if !p.eventMsg {
		fields := r.structure(p.holder, inputs, "input")
		return fields, r.err
	}
	fields := value.NewObject()
	for _, e := range p.holder.Children {
		fields.Set(e.Name.Local, r.value(e, inputs.Field(e.Name.Local), "input."+e.Name.Local))
	}
	return fields, r.err
}

type parameterReader struct {
	eventMsg bool
	err      error
}

func (r *parameterReader) text(e *Element) string {
	if r.eventMsg {
		return e.Trimmed()
	}
	return e.Text
}

// value reads what one element holds. in is nil if nothing declares it.
func (r *parameterReader) value(e *Element, in *config.Input, path string) any {
	switch {
	case e.isNil():
		return nil
	case in.Untyped():
		return r.undeclared(e, e.Attr("type"), path)
	case len(e.Children) == 0 && (in.Type != "list" && in.Type != "object" || e.Trimmed() != ""):
		return r.text(e)
	case in.Type == "list":
		return r.items(e.Children, in.Items, path)
	case isMap(e) && in.Fields.Field("entry") == nil:
		return r.entries(e, in.Fields, path)
	}
	return r.structure(e, in.Fields, path)
}

func (r *parameterReader) items(elements []*Element, item *config.Input, path string) []any {
	list := make([]any, len(elements))
	for i, e := range elements {
		list[i] = r.value(e, item, indexed(path, i))
	}
	return list
}

func indexed(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// structure reads an element that has a child for each property, and repeats that of a list.
func (r *parameterReader) structure(e *Element, declared config.Inputs, path string) *value.Object {
	fields, groups := value.NewObject(), map[string][]*Element{}
	for _, child := range e.Children {
		groups[child.Name.Local] = append(groups[child.Name.Local], child)
		fields.Set(child.Name.Local, nil)
	}
	for _, name := range fields.Keys() {
		fields.Set(name, r.property(groups[name], declared.Field(name), path+"."+name))
	}
	for _, in := range declared {
		if in.Type == "list" && in.Required() && groups[in.Name] == nil {
			fields.Set(in.Name, []any{}) // an empty list leaves no element
		}
	}
	return fields
}

func (r *parameterReader) property(elements []*Element, in *config.Input, path string) any {
	isList := in != nil && in.Type == "list"
	switch {
	case len(elements) == 1 && (!isList || r.wraps(elements[0], in.Items)):
		return r.value(elements[0], in, path)
	case isList:
		in = in.Items
	}
	return r.items(elements, in, path)
}

// wraps reports whether the lone element of a list holds the items, rather than being the one item.
func (r *parameterReader) wraps(e *Element, item *config.Input) bool {
	if item == nil {
		item = &config.Input{}
	}
	if len(e.Children) == 0 {
		return e.Trimmed() == "" && (r.eventMsg || item.Type != "string") || e.isNil()
	}
	name := e.Children[0].Name.Local
	switch item.Type {
	case "list":
		return allNamed(e, "item") && !slices.ContainsFunc(e.Children, func(child *Element) bool { return !allNamed(child, "item") }) &&
			(item.Items == nil || item.Items.Type != "list")
	case "", "any":
		return allNamed(e, "item")
	case "object":
		// A structure with a single property that isn't declared would be all missing.
		holdsStructures := len(item.Fields) > 0 && len(e.Children[0].Children) > 0 && !isMap(e)
		return allNamed(e, name) && item.Fields.Field(name) == nil && (name == "item" || holdsStructures)
	}
	return allNamed(e, name)
}

func allNamed(e *Element, name string) bool {
	return len(e.Children) > 0 && !slices.ContainsFunc(e.Children, func(child *Element) bool { return child.Name.Local != name })
}

// isMap reports whether an element holds only <entry> elements, each with a <key> and perhaps a <value>.
func isMap(e *Element) bool {
	return allNamed(e, "entry") && !slices.ContainsFunc(e.Children, func(entry *Element) bool {
		key := entry.Child("key")
		return key == nil || len(key.Children) > 0 || len(entry.Children) > 2 || len(entry.Children) == 2 && entry.Child("value") == nil
	})
}

func (r *parameterReader) entries(e *Element, declared config.Inputs, path string) *value.Object {
	fields := value.NewObject()
	for _, entry := range e.Children {
		key := entry.Child("key").Trimmed()
		var v any
		if held := entry.Child("value"); held != nil {
			v = r.value(held, declared.Field(key), path+"."+key)
		}
		fields.Set(key, v)
	}
	return fields
}

// scalarTypes maps the names of IBM's types and XML Schema's, in lower case, to those of inputs.
var scalarTypes = map[string]string{
	"integer": "integer", "int": "integer", "long": "integer", "short": "integer",
	"decimal": "decimal", "double": "decimal", "float": "decimal",
	"boolean": "boolean", "date": "date", "datetime": "date",
}

// undeclared reads a value by the type that its sender gave it, or else by its shape.
func (r *parameterReader) undeclared(e *Element, typeName, path string) any {
	if !r.eventMsg && slices.ContainsFunc(e.Attrs, isData) {
		return e.Value()
	}
	typeName = strings.ToLower(localPart(strings.TrimSpace(typeName)))
	itemType, isList := strings.CutSuffix(typeName, "[]")
	switch {
	case e.isNil():
		return nil
	case isList && len(e.Children) == 0 && e.Trimmed() != "":
		return []any{r.undeclared(e, itemType, path)}
	case isList || allNamed(e, "item") && (typeName == "" || !r.eventMsg || typeName == "any"):
		return r.undeclaredItems(e, itemType, path)
	case isMap(e):
		return r.entries(e, nil, path)
	case len(e.Children) > 0 || typeName == "map":
		return r.structure(e, nil, path)
	case scalarTypes[typeName] == "":
		return r.text(e)
	}
	v, err := config.ReadAs(scalarTypes[typeName], e.Trimmed(), path)
	if r.err == nil {
		r.err = err
	}
	return v
}

func (r *parameterReader) undeclaredItems(e *Element, itemType, path string) []any {
	list := make([]any, len(e.Children))
	for i, item := range e.Children {
		list[i] = r.undeclared(item, cmp.Or(item.Attr("type"), itemType), indexed(path, i))
	}
	return list
}
