package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/undercover/undercover/api"
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/starter"
	"github.com/undercover/undercover/worker"
)

// process is one `undercover serve`.
type process struct {
	*settings
	only        string
	noSchedules bool
	logger      *slog.Logger

	// monitored is a worker's listener for health and metrics, if it has one.
	monitored ports
	// cleanups run in reverse when the process stops.
	cleanups []func() error
	// failed gets the error of any part that stops by itself.
	failed chan error
}

func serveCommand(s *settings) *cobra.Command {
	p := &process{settings: s, failed: make(chan error, 1)}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the hub",
		Long: "Run the hub: Temporal on SQLite with its Web UI, the workers and both listeners.\n" +
			"With TEMPORAL_ADDRESS set, it uses that cluster instead of its own.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p.logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: s.LogLevel}))
			err := p.serve(cmd.Context(), cmd.OutOrStdout())
			for _, cleanup := range slices.Backward(p.cleanups) {
				err = errors.Join(err, cleanup())
			}
			return err
		},
	}
	cmd.Flags().StringVar(&p.only, "only", "", "run only the api or the worker")
	cmd.Flags().BoolVar(&p.noSchedules, "no-schedules", false, "leave schedules to Run Now")
	return cmd
}

func (p *process) serve(ctx context.Context, out io.Writer) error {
	if p.only != "" && p.only != "api" && p.only != "worker" {
		return fmt.Errorf("--only takes api or worker, not %q", p.only)
	}
	// A SIGHUP that comes while the hub is starting mustn't end it.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	watcher := config.NewWatcher(p.Config)
	cfg, err := watcher.Load()
	if err != nil {
		return err
	}
	boundMemory(ctx)
	if err := p.observe(ctx); err != nil {
		return err
	}
	// Ports are bound first, so that a busy one is reported before anything slow has begun.
	ports, err := p.bind(ctx, cfg)
	if err != nil {
		return err
	}
	temporal, err := p.connect(ctx)
	if err != nil {
		return err
	}
	h, err := hub.New(ctx, temporal.client, cfg, hub.Options{
		Namespace: temporal.namespace, TaskQueue: p.TaskQueue, NoSchedules: p.noSchedules, Logger: p.logger,
	})
	if err == nil {
		_, err = h.Serve(ctx, hub.Duties{Receives: ports.inbound != nil, Room: temporal.room})
	}
	if err != nil {
		return err
	}
	defer h.Close() // before the listeners and the worker, so that no more events are fetched
	public := (*starter.Starter)(h.Handle())
	if p.only != "api" {
		if err := p.work(temporal, public); err != nil {
			return err
		}
	}
	server := &api.Server{Hub: public, Room: temporal.room, UI: temporal.ui, Stopping: ctx}
	if ports.inbound != nil {
		p.listen(ports.admin, server.Admin())
		p.listen(ports.inbound, server.Inbound())
	} else if err := p.monitor(ctx, cfg, server); err != nil {
		return err
	}
	printBanner(out, cfg, ports, temporal)
	return p.follow(ctx, h, watcher, hangups, ports)
}

// lookEvery is how often the config's files are looked at. A change loads at the second look.
const lookEvery = 250 * time.Millisecond

// follow reloads the config when it changes or a SIGHUP comes, until the process is to stop.
func (p *process) follow(ctx context.Context, h *hub.Hub, watcher *config.Watcher, hangups <-chan os.Signal, bound ports) error {
	load := func() (*config.Config, error) {
		cfg, err := watcher.Load()
		if err != nil {
			return nil, err
		}
		return cfg, errors.Join(bound.guardedBy(cfg), p.monitored.guardedBy(cfg))
	}
	// Reload logs its own failure, and the hub goes on with the config that it has.
	for looks := time.Tick(lookEvery); ; {
		select {
		case <-ctx.Done():
			p.logger.Info("stopping")
			return nil
		case err := <-p.failed:
			return err
		case <-hangups:
			_ = h.Reload(ctx, load)
		case <-looks:
			if watcher.Changed() {
				_ = h.Reload(ctx, load)
			}
		}
	}
}

func (p *process) work(temporal *connection, public *starter.Starter) error {
	w := sdkworker.New(temporal.client, public.TaskQueue(), sdkworker.Options{
		Plugins:                          []sdkworker.Plugin{worker.NewPlugin(public)},
		MaxConcurrentWorkflowTaskPollers: 8,
		MaxConcurrentActivityTaskPollers: 4,
		OnFatalError:                     p.fail,
	})
	if err := w.Start(); err != nil {
		return fmt.Errorf("starting the worker: %w", err)
	}
	p.onStop(w.Stop)
	return nil
}

func (p *process) onStop(cleanup func()) {
	p.cleanups = append(p.cleanups, func() error { cleanup(); return nil })
}

func (p *process) fail(err error) {
	select {
	case p.failed <- err:
	default:
	}
}
