package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"google.golang.org/grpc"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/engine"
)

// connection is the Temporal that a process uses.
type connection struct {
	client             client.Client
	address, namespace string
	// ui is empty if nobody has said where a cluster's Web UI is.
	ui string
	// room is set only for the embedded engine.
	room func() error
}

// clusterVariables each name a cluster.
var clusterVariables = []string{"TEMPORAL_ADDRESS", "TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE"}

func outsideCluster() bool {
	return slices.ContainsFunc(clusterVariables, func(name string) bool { return os.Getenv(name) != "" })
}

// clusterOptions reads the environment as Temporal's own tools do, but takes no missing file for an empty one.
func clusterOptions() (client.Options, error) {
	if path := os.Getenv("TEMPORAL_CONFIG_FILE"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return client.Options{}, fmt.Errorf("TEMPORAL_CONFIG_FILE: %w", err)
		}
	}
	return envconfig.LoadDefaultClientOptions()
}

// strayVariable names a variable that is set for a cluster, and that the embedded engine would ignore.
func strayVariable() string {
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		forCluster := name == "TEMPORAL_API_KEY" || strings.HasPrefix(name, "TEMPORAL_TLS") && text != "false" || name == "TEMPORAL_NAMESPACE" && text != engine.Namespace
		if forCluster && text != "" {
			return name
		}
	}
	return ""
}

// connect starts the embedded engine unless the environment names a cluster, and dials.
func (p *process) connect(ctx context.Context) (c *connection, err error) {
	c = &connection{}
	var options client.Options
	switch {
	case outsideCluster():
		options, err = clusterOptions()
	case strayVariable() != "":
		err = fmt.Errorf("%s is for a cluster, and nothing names one; set TEMPORAL_ADDRESS, or unset it to use the embedded engine", strayVariable())
	case p.only == "worker":
		err = fmt.Errorf("--only %s needs TEMPORAL_ADDRESS, the cluster that it shares with the other processes", p.only)
	default:
		options, err = p.embed(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	c.ui = cmp.Or(strings.TrimSuffix(p.UIUrl, "/"), c.ui)
	c.address, c.namespace = cmp.Or(options.HostPort, client.DefaultHostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	if host, _, _ := net.SplitHostPort(c.address); net.ParseIP(host).IsLoopback() || host == "localhost" {
		options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	}
	options.Logger = sdkLogger{p.logger}
	if c.client, err = client.DialContext(ctx, options); err != nil {
		return nil, fmt.Errorf("can't reach Temporal at %s: %w", c.address, err)
	}
	p.onStop(c.client.Close)
	return c, nil
}

func (p *process) embed(ctx context.Context, c *connection) (options client.Options, err error) {
	if p.Retention.Std() < time.Second {
		return options, fmt.Errorf("UNDERCOVER_RETENTION must be a second or more, not %s", p.Retention)
	}
	e, err := engine.Start(ctx, engine.Options{
		Data: p.Data, Listen: p.EngineListen, Retention: p.Retention.Std(), Keywords: job.Attributes(), Logger: p.logger,
	})
	if err != nil {
		return options, err
	}
	p.cleanups = append(p.cleanups, e.Stop)
	c.room = e.Room
	var listener net.Listener
	var ui http.Handler
	if listener, err = engine.ListenUI(ctx, p.UIListen); err == nil {
		ui, err = e.UI()
	}
	if err != nil {
		return options, err
	}
	c.ui = "http://" + listener.Addr().String()
	// The UI's long polls never end by themselves, so it isn't drained.
	server := &http.Server{Handler: ui, ReadHeaderTimeout: 15 * time.Second}
	go func() { _ = server.Serve(listener) }()
	p.cleanups = append(p.cleanups, server.Close)
	options.HostPort, options.ConnectionOptions.DialOptions = e.Address, []grpc.DialOption{e.DialOption()}
	return options, nil
}

// sdkLogger keeps the SDK's routine messages for the debug level.
type sdkLogger struct{ *slog.Logger }

func (l sdkLogger) Info(msg string, keyvals ...any) { l.Debug(msg, keyvals...) }
