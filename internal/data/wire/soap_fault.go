package wire

import (
	"encoding/xml"
	"strings"
)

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
	fault := &Fault{Code: localPart(f.Child("faultcode").Trimmed()), Text: f.Child("faultstring").Trimmed()}
	detail := f.Child("detail")
	if e.Version == SOAP12 {
		var codes []string
		for code := f.Child("Code"); code != nil; code = code.Child("Subcode") {
			codes = append(codes, localPart(code.Child("Value").Trimmed()))
		}
		fault.Code = strings.Join(codes, ".")
		fault.Text = f.Child("Reason").Child("Text").Trimmed()
		detail = f.Child("Detail")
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
