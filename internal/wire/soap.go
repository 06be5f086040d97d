package wire

import (
	"encoding/xml"
	"errors"
	"mime"
	"slices"
	"strings"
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

// Errors of ReadEnvelope.
var (
	ErrNoEnvelope  = errors.New("its root isn't a SOAP Envelope")
	ErrSOAPVersion = errors.New("its Envelope has the namespace of neither SOAP 1.1 nor 1.2")
)

// ReadEnvelope takes a document's root apart.
func ReadEnvelope(root *Element) (*Envelope, error) {
	version, body := SOAP(root.Name.Space), root.Child("Body")
	switch {
	case root.Name.Local != "Envelope":
		return nil, ErrNoEnvelope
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

// Codes of faults, by their names in SOAP 1.1. WriteFault gives them their names in 1.2.
const (
	ClientFault          = "Client"
	ServerFault          = "Server"
	VersionMismatchFault = "VersionMismatch"
	MustUnderstandFault  = "MustUnderstand"
)

var soap12Codes = strings.NewReplacer(ClientFault, "Sender", ServerFault, "Receiver")

// Fault is a SOAP fault.
type Fault struct {
	// Code is without its prefix. The subcodes of SOAP 1.2 follow it after dots, as in 1.1.
	Code string
	Text string
	// Detail is the value of the detail element, or nil.
	Detail any
}

// OnServer reports whether the fault blames the server, so that the same request may work later.
func (f *Fault) OnServer() bool {
	code, _, _ := strings.Cut(f.Code, ".")
	return code == ServerFault || code == "Receiver"
}

// Fault returns the fault that the message holds, or nil.
func (e *Envelope) Fault() *Fault {
	f := e.Content
	if f == nil || f.Name != (xml.Name{Space: string(e.Version), Local: "Fault"}) {
		return nil
	}
	fault, detail := &Fault{Code: localPart(f.Child("faultcode").Trimmed()), Text: f.Child("faultstring").Trimmed()}, f.Child("detail")
	if e.Version == SOAP12 {
		var codes []string
		for code := f.Child("Code"); code != nil; code = code.Child("Subcode") {
			codes = append(codes, localPart(code.Child("Value").Trimmed()))
		}
		fault.Code, fault.Text, detail = strings.Join(codes, "."), f.Child("Reason").Child("Text").Trimmed(), f.Child("Detail")
	}
	if detail != nil {
		fault.Detail = detail.Value()
	}
	return fault
}

func localPart(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// WriteFault makes the document for a fault with one of the codes above. detail is elements that
// are written already, and may be empty.
func (v SOAP) WriteFault(code, text string, detail []byte) []byte {
	wrapper := "detail"
	fault := "<faultcode>soap:" + code + "</faultcode><faultstring>" + EscapeXML(text) + "</faultstring>"
	if v == SOAP12 {
		wrapper = "soap:Detail"
		fault = "<soap:Code><soap:Value>soap:" + soap12Codes.Replace(code) + "</soap:Value></soap:Code>" +
			`<soap:Reason><soap:Text xml:lang="en">` + EscapeXML(text) + "</soap:Text></soap:Reason>"
	}
	if len(detail) > 0 {
		fault += "<" + wrapper + ">" + string(detail) + "</" + wrapper + ">"
	}
	return v.Envelope(nil, []byte("<soap:Fault>"+fault+"</soap:Fault>"))
}
