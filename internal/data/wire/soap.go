package wire

import (
	"encoding/xml"
	"errors"
	"mime"
	"slices"
)

// SOAP is a version of SOAP, named by the namespace of its envelope.
type SOAP string

// The versions.
const (
	SOAP11 SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
	SOAP12 SOAP = "http://www.w3.org/2003/05/soap-envelope"
)

const soap12Type = "application/soap+xml"

// SOAPFor is the version that a content type stands for.
func SOAPFor(contentType string) SOAP {
	if MediaType(contentType) == soap12Type {
		return SOAP12
	}
	return SOAP11
}

// ContentType is that of a message in UTF-8. SOAP 1.2 has a request's action in it, while 1.1
// has that in the header SOAPAction.
func (v SOAP) ContentType(action string) string {
	if v != SOAP12 {
		return "text/xml; charset=utf-8"
	}
	parameters := map[string]string{"charset": "utf-8"}
	if action != "" {
		parameters["action"] = action
	}
	return mime.FormatMediaType(soap12Type, parameters)
}

// Envelope makes a document of elements that are written already. The header may be empty.
func (v SOAP) Envelope(header, body []byte) []byte {
	if len(header) > 0 {
		header = slices.Concat([]byte("<soap:Header>"), header, []byte("</soap:Header>"))
	}
	return slices.Concat([]byte(xml.Header+"<soap:Envelope"+attribute("xmlns:soap", string(v))+">"), header,
		[]byte("<soap:Body>"), body, []byte("</soap:Body></soap:Envelope>"))
}

// Envelope is a SOAP message that has been read.
type Envelope struct {
	Version SOAP
	// Header holds the header's blocks.
	Header []*Element
	// Content is the first element in the body, or nil if that is empty.
	Content *Element
}

// ErrSOAPVersion is the error of ReadEnvelope that SOAP has a fault of its own for.
var ErrSOAPVersion = errors.New("its Envelope has the namespace of neither SOAP 1.1 nor 1.2")

// ReadEnvelope takes a document's root apart.
func ReadEnvelope(root *Element) (*Envelope, error) {
	version, body := SOAP(root.Name.Space), root.Child("Body")
	switch {
	case root.Name.Local != "Envelope":
		return nil, errors.New("its root isn't a SOAP Envelope")
	case version != SOAP11 && version != SOAP12:
		return nil, ErrSOAPVersion
	case body == nil:
		return nil, errors.New("its Envelope has no Body")
	}
	envelope := &Envelope{Version: version}
	if header := root.Child("Header"); header != nil {
		envelope.Header = header.Children
	}
	if len(body.Children) > 0 {
		envelope.Content = body.Children[0]
	}
	return envelope, nil
}
