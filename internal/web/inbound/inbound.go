// Package inbound is what the triggers that take HTTP requests have in common: finding the caller,
// reading a body within the limits, making an event of it without its credentials, and answering.
package inbound

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/web/openapi"
)

// Server takes the requests of one hub's listeners.
type Server struct {
	Config *config.Live
	Intake *intake.Intake
	Logger *slog.Logger
	// Room returns an error while new events can't be stored. It may be nil.
	Room func() error
	// Stopping ends when the process begins to stop, which ends the waits of senders. It may be nil.
	Stopping context.Context

	// callers holds the bodies of requests that are let in by their headers. strangers holds the rest,
	// signed ones too, as only a whole body shows whether its signature is right.
	callers, strangers bodyRoom
}

// Endpoint is a path of the inbound listener.
type Endpoint struct {
	openapi.Operation
	// Rest is set if the path's last parameter takes all that follows.
	Rest bool
	Take func(*Delivery) error
	// Refuse writes its errors. The default is WriteProblem.
	Refuse Refuser
}

// What the OpenAPI documents say of a request that makes jobs.
var (
	EventBodies = openapi.Media(wire.JSONType, wire.FormType, "application/xml", "*/*")
	XMLBodies   = openapi.Media("application/xml", "text/xml", "application/soap+xml")

	EventParameters = []openapi.Parameter{
		openapi.InQuery("wait", "How long to wait for the jobs' results, such as 10s. 10m at most.", ""),
		{In: "header", Name: "Idempotency-Key", Description: "Events with the same agent, caller and key make one job.", Like: ""},
		{In: "header", Name: "traceparent", Description: "A W3C trace context, which the jobs' calls carry on.", Like: ""},
	}
	EventAnswers = []openapi.Answer{
		{Status: http.StatusAccepted, Description: "The jobs are stored. The list is empty if every agent's `if` said no.", Bodies: openapi.JSON(Accepted{})},
		{Status: http.StatusOK, Description: "The sender waited, and the jobs have stopped.", Bodies: openapi.JSON(Accepted{})},
	}
)
