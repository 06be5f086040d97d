package wire

import "encoding/xml"

// ReadElement reads the rest of the element that a decoder has just begun, for a document that is too large to hold.
func ReadElement(decoder *xml.Decoder, start xml.StartElement) (*Element, error) {
	element := &Element{Name: start.Name, Attrs: start.Attr}
	return element, element.read(decoder, 1)
}
