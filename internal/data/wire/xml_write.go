package wire

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
)

// Form says whether an element's descendants are in its namespace, as a schema's elementFormDefault does.
type Form bool

// The forms.
const (
	Qualified   Form = true
	Unqualified Form = false
)

// WriteXML writes a value as one element, and is the reverse of [Element.Value]: an object's fields
// become children in order, "@name" an attribute and "#text" text. A field that is a list repeats
// its element, and one that is null is left out. Any other list is written as <item> children. A
// field named "{namespace}local" is in that namespace, and so is what is inside it.
//
// It fails on a name or a character that XML can't hold, so that data can't change the document.
func WriteXML(name xml.Name, v any, form Form) ([]byte, error) {
	var w xmlWriter
	switch {
	case name.Space == "":
		w.element("", name.Local, "", v)
	case form == Qualified:
		w.element("", name.Local, attribute("xmlns", name.Space), v)
	default:
		w.element("m:", name.Local, attribute("xmlns:m", name.Space), v)
	}
	return w.Bytes(), w.err
}

// ParseName reads a name that is written "{namespace}local", or "local".
func ParseName(text string) xml.Name {
	if space, local, ok := strings.Cut(text, "}"); ok && strings.HasPrefix(space, "{") {
		return xml.Name{Space: space[1:], Local: local}
	}
	return xml.Name{Local: text}
}

// typed is a value that is written with the name of its type in XML Schema.
type typed struct {
	name, text string
}

type xmlWriter struct {
	bytes.Buffer
	err error
}

var notInXML = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]`)

func attribute(name, text string) string { return " " + name + `="` + EscapeXML(text) + `"` }

func (w *xmlWriter) name(name string) string {
	if w.err == nil && !config.XMLName.MatchString(name) {
		w.err = fmt.Errorf("%q can't be a name in XML", name)
	}
	return name
}

func (w *xmlWriter) text(owner string, v any) string {
	text := value.Text(v)
	if found := notInXML.FindString(text); w.err == nil && found != "" {
		w.err = fmt.Errorf("%s holds the character %+q, which XML can't carry", owner, found)
	}
	return text
}

func (w *xmlWriter) element(prefix, local, declarations string, v any) {
	w.WriteString("<" + prefix + w.name(local) + declarations)
	if t, ok := v.(typed); ok {
		w.WriteString(attribute("xmlns:xsi", schemaInstance) + attribute("xmlns:xsd", schema) + attribute("xsi:type", "xsd:"+t.name))
		v = t.text
	}
	if v == nil {
		w.WriteString(attribute("xmlns:xsi", schemaInstance) + attribute("xsi:nil", "true"))
	}
	fields, _ := v.(*value.Object)
	for key, field := range fields.All() {
		if name, ok := strings.CutPrefix(key, "@"); ok && field != nil {
			w.WriteString(attribute(w.name(name), w.text(key, field)))
		}
	}
	w.WriteByte('>')
	w.content(local, v)
	w.WriteString("</" + prefix + local + ">")
}

func (w *xmlWriter) content(owner string, v any) {
	switch v := v.(type) {
	case []any:
		w.field("item", v)
	case *value.Object:
		for key, field := range v.All() {
			if key == "#text" {
				w.WriteString(EscapeXML(w.text(owner, field)))
			} else if field != nil && !strings.HasPrefix(key, "@") {
				w.field(key, field)
			}
		}
	default:
		w.WriteString(EscapeXML(w.text(owner, v)))
	}
}

func (w *xmlWriter) field(key string, v any) {
	name, declarations := ParseName(key), ""
	if name.Local != key {
		declarations = attribute("xmlns", name.Space)
	}
	for _, item := range asList(v) {
		w.element("", name.Local, declarations, item)
	}
}

// EscapeXML makes text safe inside an element or an attribute.
func EscapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}
