// Package kinds links every kind of connector and trigger. Whatever reads a config imports it.
package kinds

import (
	// Each registers itself.
	_ "github.com/undercover/undercover/internal/connector/amqp"
	_ "github.com/undercover/undercover/internal/connector/command"
	_ "github.com/undercover/undercover/internal/connector/http"
	_ "github.com/undercover/undercover/internal/connector/soap"
	_ "github.com/undercover/undercover/internal/connector/sql"
	_ "github.com/undercover/undercover/internal/trigger/consume"
	_ "github.com/undercover/undercover/internal/trigger/http"
	_ "github.com/undercover/undercover/internal/trigger/message"
	_ "github.com/undercover/undercover/internal/trigger/route"
	_ "github.com/undercover/undercover/internal/trigger/schedule"
	_ "github.com/undercover/undercover/internal/trigger/soap"
)
