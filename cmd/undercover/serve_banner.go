package main

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
)

// printBanner says where everything is, in one write, so that it is never seen in part.
func printBanner(out io.Writer, cfg *config.Config, bound ports, temporal *connection) {
	var text strings.Builder
	line := func(label, address string) { fmt.Fprintf(&text, "  %-9s %s\n", label, address) }
	fmt.Fprintf(&text, "Undercover is running %s.\n\n", plural(len(cfg.Agents), "agent"))
	if bound.inbound != nil {
		line("Events", listenerURL(bound.inbound))
		line("Admin", listenerURL(bound.admin))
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

func listenerURL(listener net.Listener) string { return tlsSettings().url(listener.Addr().String()) }

// curlLine sends an event to the simplest agent that takes one, without credentials if it can.
func curlLine(cfg *config.Config, bound ports) string {
	for _, caller := range append([]*config.Caller{nil}, config.Sorted(cfg.Callers)...) {
		a := simplest(cfg, caller)
		if a == nil || caller != nil && caller.Verifier != nil {
			continue
		}
		path := a.Trigger.(config.RequestTrigger).Endpoint().Path
		return curlTo(bound.inbound, path+"?wait=5s") + curlLogin(caller) + " -d " + shellWord(value.Text(a.Sample()))
	}
	return curlTo(bound.admin, "/readyz")
}

func simplest(cfg *config.Config, caller *config.Caller) (best *config.Agent) {
	for _, a := range config.Sorted(cfg.Agents) {
		usable := a.IsEnabled() && cfg.Admits(a, caller) && (a.Kind == "message" || a.Kind == "http") && takesSample(a)
		if usable && (best == nil || len(a.Plan.Stored) < len(best.Plan.Stored)) {
			best = a
		}
	}
	return best
}

// curlLogin never prints a token: the shell has it, or else curl asks for it.
func curlLogin(caller *config.Caller) string {
	switch {
	case caller == nil:
		return ""
	case caller.TokenVariable() != "":
		return ` -H "Authorization: Bearer $` + caller.TokenVariable() + `"`
	}
	return " -u " + caller.Name
}

// curlTo reaches a listener from this machine, under a name that its certificate has.
func curlTo(listener net.Listener, path string) string {
	leaf, err := readLeaf(tlsSettings().Cert)
	if err != nil {
		return "curl " + shellWord(listenerURL(listener)+path)
	}
	file, _ := filepath.Abs(tlsSettings().Cert) // it has just been read
	trust := "curl --cacert " + shellWord(file) + " "
	local, _ := url.Parse(listenerURL(listener))
	name := nameFor(leaf, local.Hostname())
	if name == local.Hostname() {
		return trust + shellWord(local.String()+path)
	}
	return trust + "--connect-to " + shellWord("::"+local.Host) + " -H 'Host: localhost' " + shellWord("https://"+net.JoinHostPort(name, local.Port())+path)
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func takesSample(a *config.Agent) bool {
	arrival, err := intake.NewArrival(wire.JSONType, value.JSON(a.Sample()))
	if err != nil {
		return false
	}
	j, err := interp.Admit(a, arrival)
	return j != nil && err == nil
}
