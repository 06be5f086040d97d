package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/undercover/undercover/internal/config"
)

// drainTimeout is how long requests in flight get to finish when the process stops.
const drainTimeout = 20 * time.Second

// ports are the hub's own listeners. Both are nil with --only worker.
type ports struct {
	inbound, admin net.Listener
}

func (p *process) bind(ctx context.Context, cfg *config.Config) (bound ports, err error) {
	if p.only == "worker" {
		return bound, nil
	}
	if bound.inbound, err = p.bindOne(ctx, "UNDERCOVER_LISTEN", p.Listen); err != nil {
		return bound, err
	}
	if bound.admin, err = p.bindOne(ctx, "UNDERCOVER_ADMIN_LISTEN", p.AdminListen); err != nil {
		return bound, err
	}
	return bound, bound.guardedBy(cfg)
}

func (p *process) bindOne(ctx context.Context, variable, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("can't listen on %s (%w); %s sets another address", address, errors.Unwrap(err), variable)
	}
	return tlsSettings().secure(listener)
}

// guardedBy refuses a config that would leave a listener open to the network.
func (b ports) guardedBy(cfg *config.Config) error {
	exposed := func(l net.Listener) bool { return l != nil && !l.Addr().(*net.TCPAddr).IP.IsLoopback() }
	switch {
	case exposed(b.inbound) && len(cfg.Callers) == 0:
		return fmt.Errorf("UNDERCOVER_LISTEN (%s) isn't on loopback, so the config needs `callers`", b.inbound.Addr())
	case exposed(b.admin) && !cfg.AnyoneHas(config.AdminRole):
		return fmt.Errorf("UNDERCOVER_ADMIN_LISTEN (%s) isn't on loopback, so the config needs a caller with the role admin", b.admin.Addr())
	}
	return nil
}

// listen serves until the process stops.
func (p *process) listen(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 15 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          slog.NewLogLogger(p.logger.Handler(), slog.LevelDebug),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.fail(err)
		}
	}()
	p.cleanups = append(p.cleanups, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
}
