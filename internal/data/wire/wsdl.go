package wire

import (
	"cmp"

	"github.com/beevik/etree"

	"github.com/undercover/undercover/internal/config"
)

// Operation is an agent as an operation of a web service. Outputs are those that it declares, if any.
type Operation struct {
	*config.Agent
	Service, Name string
	Outputs       config.Inputs
}

// WriteWSDL describes the operations of one web service, in the wrapped document/literal style,
// with a port for each version of SOAP at location.
func WriteWSDL(operations []Operation, namespace, location string) ([]byte, error) {
	service := operations[0].Service
	namespace = cmp.Or(namespace, "urn:undercover:"+service)
	document := etree.NewDocument()
	document.CreateProcInst("xml", `version="1.0" encoding="UTF-8"`)
	root := node(&document.Element, "wsdl:definitions", "name", service, "targetNamespace", namespace, "xmlns:tns", namespace, "xmlns:xsd", schema,
		"xmlns:wsdl", "http://schemas.xmlsoap.org/wsdl/", "xmlns:soap", "http://schemas.xmlsoap.org/wsdl/soap/", "xmlns:soap12", "http://schemas.xmlsoap.org/wsdl/soap12/")
	types := node(node(root, "wsdl:types"), "xsd:schema", "targetNamespace", namespace, "elementFormDefault", "qualified")
	for _, a := range operations {
		results, _ := outputs(a)
		structureType(message(root, types, a.Name), a.Plan.Inputs, len(a.Plan.Inputs) == 0, a.With)
		structureType(message(root, types, a.Name+"Response"), results, false, nil)
	}
	portType(root, service, operations)
	for _, port := range ports {
		binding(root, service, port, operations)
	}
	offered := node(root, "wsdl:service", "name", service)
	for _, port := range ports {
		node(node(offered, "wsdl:port", "name", service+port.suffix, "binding", "tns:"+service+port.suffix), port.prefix+":address", "location", location)
	}
	document.Indent(2)
	return document.WriteToBytes()
}

type port struct{ prefix, suffix string }

var ports = []port{{"soap", "Soap"}, {"soap12", "Soap12"}}

// node adds an element, with the names and values of its attributes in turn.
func node(parent *etree.Element, tag string, attributes ...string) *etree.Element {
	e := parent.CreateElement(tag)
	for i := 0; i < len(attributes); i += 2 {
		e.CreateAttr(attributes[i], attributes[i+1])
	}
	return e
}

// message declares a message, and returns the declaration of its one element.
func message(root, types *etree.Element, name string) *etree.Element {
	node(node(root, "wsdl:message", "name", name), "wsdl:part", "name", "parameters", "element", "tns:"+name)
	return node(types, "xsd:element", "name", name)
}

func portType(root *etree.Element, service string, operations []Operation) {
	abstract := node(root, "wsdl:portType", "name", service+"PortType")
	for _, a := range operations {
		operation := node(abstract, "wsdl:operation", "name", a.Name)
		if a.Description != "" {
			node(operation, "wsdl:documentation").SetText(a.Description)
		}
		node(operation, "wsdl:input", "message", "tns:"+a.Name)
		node(operation, "wsdl:output", "message", "tns:"+a.Name+"Response")
	}
}

func binding(root *etree.Element, service string, p port, operations []Operation) {
	bound := node(root, "wsdl:binding", "name", service+p.suffix, "type", "tns:"+service+"PortType")
	node(bound, p.prefix+":binding", "style", "document", "transport", "http://schemas.xmlsoap.org/soap/http")
	for _, a := range operations {
		operation := node(bound, "wsdl:operation", "name", a.Name)
		node(operation, p.prefix+":operation", "soapAction", a.Service+"/"+a.Name)
		node(node(operation, "wsdl:input"), p.prefix+":body", "use", "literal")
		node(node(operation, "wsdl:output"), p.prefix+":body", "use", "literal")
	}
}

// structureType gives an element its fields, or with open any content. A sender needn't give the
// fields that `with` does.
func structureType(element *etree.Element, fields config.Inputs, open bool, with *config.Template) {
	sequence := node(node(element, "xsd:complexType"), "xsd:sequence")
	if open {
		node(sequence, "xsd:any", "processContents", "lax", "minOccurs", "0", "maxOccurs", "unbounded")
	}
	given, _ := writtenFields(with.Source())
	for _, in := range fields {
		field(sequence, in.Name, in, in.Required() && given.Field(in.Name) == nil)
	}
}

var schemaTypes = map[string]string{"string": "string", "integer": "integer", "decimal": "decimal", "boolean": "boolean", "date": "dateTime"}

// field declares an element, which for a list repeats.
func field(sequence *etree.Element, name string, in *config.Input, required bool) {
	element := node(sequence, "xsd:element", "name", name)
	if in.Description != "" {
		node(node(element, "xsd:annotation"), "xsd:documentation").SetText(in.Description)
	}
	if !required || in.Type == "list" {
		element.CreateAttr("minOccurs", "0")
	}
	if in.Type == "list" {
		element.CreateAttr("maxOccurs", "unbounded")
		in = cmp.Or(in.Items, &config.Input{Optional: true})
	}
	if !in.Required() {
		element.CreateAttr("nillable", "true")
	}
	switch in.Type {
	case "object":
		structureType(element, in.Fields, len(in.Fields) == 0, nil)
	case "list":
		field(node(node(element, "xsd:complexType"), "xsd:sequence"), "item", in, false)
	default:
		element.CreateAttr("type", "xsd:"+cmp.Or(schemaTypes[in.Type], "anyType"))
	}
}
