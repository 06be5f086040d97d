package api

import (
	"net/http"
	"slices"

	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/web/openapi"
	"github.com/undercover/undercover/starter"
)

const anyMethod = "GET POST PUT PATCH DELETE HEAD OPTIONS TRACE"

var xmlBodies = media("application/xml", "text/xml", "application/soap+xml")

// RoutedMessage is the JSON body of POST /route.
type RoutedMessage struct {
	Type    string       `json:"type"`
	Verb    string       `json:"verb"`
	Noun    string       `json:"noun"`
	Version string       `json:"version,omitzero"`
	Payload starter.JSON `json:"payload,omitzero"`
}

var inboundAPI = openapi.API{
	Title: "Undercover events", Problem: problemBody,
	Description: "Takes events. A success means that their jobs are on disk. An agent's `reply` or `ack` replaces the answers described here.",
	Operations: []openapi.Operation{
		{Methods: "POST", Path: "/events/{message}", ID: "sendEvent", Summary: "Send a message to the agents that take it; NDJSON is one event a line",
			Parameters: eventParameters, Takes: slices.Concat(eventBodies, media(wire.NDJSONType)), Answers: eventAnswers},
		{Methods: anyMethod, Path: "/http/{path}", ID: "request", Summary: "Make any request to an agent with `http`, whose name begins the path",
			Parameters: eventParameters, Takes: eventBodies, Answers: eventAnswers},
		{Methods: "POST", Path: "/route", ID: "route", Summary: "Send a message to the agent whose route matches best, and wait for the result",
			Parameters: eventParameters, Takes: slices.Concat(jsonOf(RoutedMessage{}), xmlBodies),
			Answers: []openapi.Answer{
				{Status: http.StatusOK, Description: "The job has ended; a broken one is a 500. A CIM envelope gets a CIM reply.", Bodies: slices.Concat(jsonOf(Accepted{}), xmlBodies)},
				eventAnswers[0],
			}},
		{Methods: "POST", Path: "/eventmsg", ID: "sendEventMsg", Summary: "Send an IBM BPM eventmsg",
			Parameters: eventParameters, Takes: xmlBodies[:2], Answers: eventAnswers},
		{Methods: "POST", Path: "/rest/bpm/wle/v1/process", ID: "sendMessage", Summary: "Send an eventmsg as to IBM BPM's REST API",
			Parameters: []openapi.Parameter{inQuery("action", "Must be sendMessage.", ""), inQuery("message", "The eventmsg, unless a form has it.", "")},
			Takes:      media(wire.FormType), Answers: gives("The jobs are stored.", jsonOf(nil)), Refusals: jsonOf(nil)},

		{Methods: "GET", Path: "/soap/{service}", ID: "wsdl", Summary: "Describe a web service", Answers: gives("Its WSDL.", xmlBodies[:2])},
		{Methods: "POST", Path: "/soap/{service}", ID: "soap", Summary: "Call a web service's operation, in SOAP 1.1 or 1.2",
			Takes: xmlBodies, Answers: gives("The job's output.", xmlBodies), Refusals: xmlBodies},
		{Methods: "GET", Path: "/teamworks/webservices/{path}", ID: "teamworksWSDL", Summary: "Describe a web service, at IBM BPM's path app/[snapshot/]service.tws",
			Answers: gives("Its WSDL.", xmlBodies[:2])},
		{Methods: "POST", Path: "/teamworks/webservices/{path}", ID: "teamworksSOAP", Summary: "Call a web service's operation, at IBM BPM's path",
			Takes: xmlBodies, Answers: gives("The job's output.", xmlBodies), Refusals: xmlBodies},

		{Methods: "GET", Path: "/openapi.json", ID: "openAPI", Summary: "Describe this listener", Open: true, Answers: gives("This document.", jsonOf(nil))},
	},
}
