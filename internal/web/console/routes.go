package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/undercover/undercover/internal/config"
)

// route is one way into an agent.
type route struct {
	config.Endpoint
	Agent *config.Agent
	// Callers may use it. With Open, anyone may.
	Callers []string
	Open    bool
}

func (c *Console) routes(context.Context, url.Values) (page, error) {
	cfg := c.Hub.Config()
	var routes []route
	for _, a := range config.Sorted(cfg.Agents) {
		requests, takesThem := a.Trigger.(config.RequestTrigger)
		if !takesThem {
			continue
		}
		r := route{Endpoint: requests.Endpoint(), Agent: a, Open: cfg.Admits(a, nil)}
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
