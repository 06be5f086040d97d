package main

import (
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/internal/wire"
	"github.com/undercover/undercover/starter"
)

// printBanner says where everything is, in one write, so that it is never seen in part.
func printBanner(out io.Writer, cfg *config.Config, bound ports, temporal *connection) {
	var text strings.Builder
	line := func(label, address string) { fmt.Fprintf(&text, "  %-9s %s\n", label, address) }
	fmt.Fprintf(&text, "Undercover is running %s.\n\n", plural(len(cfg.Agents), "agent"))
	if bound.inbound != nil {
		line("Events", baseURL(bound.inbound.Addr().String()))
		line("Admin", baseURL(bound.admin.Addr().String()))
	}
	line("Temporal", temporal.address)
	if temporal.ui != "" {
		line("Web UI", temporal.ui)
	}
	if bound.inbound != nil {
		fmt.Fprintf(&text, "\nTry:\n  %s\n", curlLine(cfg, bound))
	}
	_, _ = io.WriteString(out, text.String()+"\n")
}

// curlLine sends an event to the simplest agent that takes one without credentials.
func curlLine(cfg *config.Config, bound ports) string {
	var best *config.Agent
	for _, a := range config.Sorted(cfg.Agents) {
		usable := a.IsEnabled() && cfg.Admits(a, nil) && (a.Kind == "message" || a.Kind == "http") && takesSample(a)
		if usable && (best == nil || len(a.Plan.Stored) < len(best.Plan.Stored)) {
			best = a
		}
	}
	if best == nil {
		return "curl " + baseURL(bound.admin.Addr().String()) + "/readyz"
	}
	path := "/events/" + url.PathEscape(best.Message)
	if best.Kind == "http" {
		path = "/http/" + url.PathEscape(best.HTTP)
	}
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	return "curl " + quote(baseURL(bound.inbound.Addr().String())+path+"?wait=5s") + " -d " + quote(value.Text(best.Sample()))
}

func takesSample(a *config.Agent) bool {
	arrival, err := starter.NewArrival(wire.JSONType, value.JSON(a.Sample()))
	if err != nil {
		return false
	}
	j, err := interp.Admit(a, arrival)
	return j != nil && err == nil
}
