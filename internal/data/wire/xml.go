package wire

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/undercover/undercover/internal/data/value"
)

const (
	schema         = "http://www.w3.org/2001/XMLSchema"
	schemaInstance = schema + "-instance"
)

// Element is an XML element, with prefixes resolved to namespaces.
type Element struct {
	Name     xml.Name
	Attrs    []xml.Attr
	Children []*Element
	// Text is all the text directly inside it.
	Text string
}

// ParseXML reads a document in the encoding that its byte-order mark, its content type or its
// declaration names, in that order. It resolves no entities but XML's own.
func ParseXML(contentType string, data []byte) (*Element, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	settled := !bytes.Equal(text, data)
	if err == nil && !settled && parameter(contentType, "charset") != "" {
		text, err = toUTF8(contentType, data)
		settled = true
	}
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		// A declaration that could be read this far isn't in UTF-16, whatever it says.
		if settled || strings.EqualFold(label, "utf-16") {
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	var document Element
	if err := document.read(decoder, 0); !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(document.Children) != 1 || strings.TrimSpace(document.Text) != "" {
		return nil, errors.New("a document has exactly one root element, and no text outside it")
	}
	return document.Children[0], nil
}

// ReadElement reads the rest of the element that a decoder has just begun, for a document that is too large to hold.
func ReadElement(decoder *xml.Decoder, start xml.StartElement) (*Element, error) {
	element := &Element{Name: start.Name, Attrs: start.Attr}
	return element, element.read(decoder, 1)
}

// read fills in an element's content, up to its end tag.
func (e *Element) read(decoder *xml.Decoder, depth int) error {
	if depth > value.MaxDepth {
		return value.ErrTooDeep
	}
	var text strings.Builder
	defer func() { e.Text = text.String() }()
	for {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := &Element{Name: token.Name, Attrs: token.Attr}
			e.Children = append(e.Children, child)
			if err := child.read(decoder, depth+1); err != nil {
				return err
			}
		case xml.CharData:
			text.Write(token)
		case xml.EndElement:
			return nil
		}
	}
}

// Child returns the first child with a local name, or nil. e may be nil, so that calls can be chained.
func (e *Element) Child(local string) *Element {
	if e != nil {
		for _, child := range e.Children {
			if child.Name.Local == local {
				return child
			}
		}
	}
	return nil
}

// Attr returns the attribute with a local name, or "". e may be nil.
func (e *Element) Attr(local string) string {
	if e != nil {
		for _, attr := range e.Attrs {
			if attr.Name.Local == local && attr.Name.Space != "xmlns" {
				return attr.Value
			}
		}
	}
	return ""
}

// Trimmed returns the text without the white space around it. e may be nil.
func (e *Element) Trimmed() string {
	if e == nil {
		return ""
	}
	return strings.Trim(e.Text, " \t\r\n")
}

// Value gives an element with only text as that text. Any other is an object of its children by
// local name, a list where a name repeats, with attributes as "@name" and text as "#text".
func (e *Element) Value() any {
	if e.isNil() {
		return nil
	}
	fields := value.NewObject()
	for _, attr := range e.Attrs {
		if isData(attr) {
			add(fields, "@"+attr.Name.Local, attr.Value)
		}
	}
	for _, child := range e.Children {
		add(fields, child.Name.Local, child.Value())
	}
	if fields.Len() == 0 {
		return e.Text
	}
	if text := strings.TrimSpace(e.Text); text != "" {
		fields.Set("#text", text)
	}
	return fields
}

func (e *Element) isNil() bool {
	return slices.ContainsFunc(e.Attrs, func(attr xml.Attr) bool {
		return attr.Name == xml.Name{Space: schemaInstance, Local: "nil"} && isTrue(attr.Value)
	})
}

func isTrue(text string) bool { return text == "1" || strings.EqualFold(text, "true") }

// isData tells an attribute of the sender's from those that only describe the document.
func isData(attr xml.Attr) bool {
	return attr.Name.Space != "xmlns" && attr.Name.Local != "xmlns" && attr.Name.Space != schemaInstance
}

func readXML(contentType string, data []byte) (Body, error) {
	root, err := ParseXML(contentType, data)
	if err != nil {
		return Body{}, err
	}
	return Body{Value: value.NewObject(root.Name.Local, root.Value()), Textual: true}, nil
}
