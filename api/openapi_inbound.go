package api

import (
	"slices"

	"github.com/undercover/undercover/internal/openapi"
	"github.com/undercover/undercover/internal/wire"
)

const anyMethod = "GET POST PUT PATCH DELETE HEAD OPTIONS TRACE"

var inboundAPI = openapi.API{
	Title: "Undercover events", Problem: problemBody,
	Description: "Takes events. A success means that their jobs are on disk. An agent's `reply` or `ack` replaces the answers described here.",
	Operations: []openapi.Operation{
		{Methods: "POST", Path: "/events/{message}", ID: "sendEvent", Summary: "Send a message to the agents that take it; NDJSON is one event a line",
			Parameters: eventParameters, Takes: slices.Concat(eventBodies, media(wire.NDJSONType)), Answers: eventAnswers},
		{Methods: anyMethod, Path: "/http/{path}", ID: "request", Summary: "Make any request to an agent with `http`, whose name begins the path",
			Parameters: eventParameters, Takes: eventBodies, Answers: eventAnswers},
		{Methods: "GET", Path: "/openapi.json", ID: "openAPI", Summary: "Describe this listener", Open: true, Answers: gives("This document.", jsonOf(nil))},
	},
}
