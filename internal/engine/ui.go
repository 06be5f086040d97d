package engine

import (
	"context"
	"io/fs"
	"net"
	"net/http"

	"github.com/labstack/echo/v4"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"

	"github.com/undercover/undercover/internal/web/origin"
)

// ListenUI binds the address for the Web UI, which must be on loopback.
func ListenUI(ctx context.Context, address string) (net.Listener, error) {
	return listenOnLoopback(ctx, "the Temporal Web UI", address)
}

// UI returns Temporal's Web UI, read-only. It is put together from its routes because its own
// server answers any Host, and exits the process when its port is busy.
func (e *Engine) UI() (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: e.Address,
		EnableUI:            true,
		DefaultNamespace:    Namespace,
		DisableWriteActions: true,
		DisableNewsFetch:    true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	router := echo.New()
	if err := route.SetAPIRoutes(router, settings, nil); err != nil {
		return nil, err
	}
	if err := route.SetUIRoutes(router, "", assets, settings); err != nil {
		return nil, err
	}
	route.SetRenderRoute(router, "/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := origin.CheckPage(r, origin.LocalOnly); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		w.Header().Set("X-Frame-Options", "SAMEORIGIN")
		router.ServeHTTP(w, r)
	}), nil
}
