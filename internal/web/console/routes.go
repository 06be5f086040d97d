package console

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/undercover/undercover/internal/config"
)

// route is one way into an agent.
type route struct {
	// Method and Path are on the inbound listener. Match is what else a request must have.
	Method, Path, Match string
	Agent               *config.Agent
	// Callers may use it. With Open, anyone may.
	Callers []string
	Open    bool
}

func (c *Console) routes(context.Context, url.Values) (page, error) {
	cfg := c.Hub.Config()
	var routes []route
	for _, a := range config.Sorted(cfg.Agents) {
		if !a.TakesRequests() {
			continue
		}
		r := routeOf(a)
		r.Agent, r.Open = a, cfg.Admits(a, nil)
		for _, caller := range config.Sorted(cfg.Callers) {
			if cfg.Admits(a, caller) {
				r.Callers = append(r.Callers, caller.Name)
			}
		}
		routes = append(routes, r)
	}
	slices.SortStableFunc(routes, func(a, b route) int { return cmp.Compare(a.Path, b.Path) })
	return page{"Routes", "routes", routes}, nil
}

func routeOf(a *config.Agent) route {
	switch a.Kind {
	case "http":
		return route{Method: "ANY", Path: "/http/" + a.HTTP}
	case "route":
		at := a.Route.Address()
		return route{Method: "POST", Path: "/route", Match: fmt.Sprintf("type %s, verb %s, noun %s, version %s", at[0], at[1], at[2], at[3])}
	case "soap":
		return route{Method: "POST", Path: "/soap/" + a.SOAP.Service, Match: "operation " + a.SOAP.Name}
	}
	return route{Method: "POST", Path: "/events/" + a.Message}
}
