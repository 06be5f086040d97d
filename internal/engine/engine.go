// Package engine runs the real Temporal server and its Web UI inside this process, on SQLite.
//
// It is the only package that imports the server, which takes minutes to compile. Programs that
// use the worker plugin must not link it, so only commands and tests may import this package.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
)

// Namespace is the one namespace that the engine makes.
const Namespace = "default"

const clusterName = "active"

// Options says where the engine keeps its files and where it listens.
type Options struct {
	Data      string        // the data folder; made if it is missing
	Listen    string        // a loopback address; port 0 picks a free one
	Retention time.Duration // how long ended workflows are kept
	Keywords  []string      // search attributes that a new data folder starts with
	Logger    *slog.Logger
}

// Engine is a running Temporal server.
type Engine struct {
	// Address is where clients and workers connect.
	Address string

	folder    *folder
	server    temporal.Server
	logger    *logger
	shortcuts shortcuts
	// stopSweeping returns once the table of keys is left alone.
	stopSweeping func()
	// roomy is when the disk was last seen to have room.
	roomy atomic.Pointer[time.Time]
}

// Start locks the data folder and returns once the server takes requests.
func Start(ctx context.Context, opts Options) (*Engine, error) {
	folder, err := openFolder(ctx, opts.Data, func(err error) {
		opts.Logger.Error("the disk failed, so the hub stops; all that it has acknowledged is stored", "error", err)
		os.Exit(1)
	})
	if err != nil {
		return nil, err
	}
	e := &Engine{folder: folder, logger: &logger{out: opts.Logger}}
	if err := e.start(ctx, opts); err != nil {
		return nil, errors.Join(err, folder.close())
	}
	return e, nil
}

func (e *Engine) start(ctx context.Context, opts Options) error {
	addresses, err := serviceAddresses(ctx, opts.Listen)
	if err != nil {
		return err
	}
	e.Address = addresses[primitives.FrontendService].String()
	if err := ensureNamespace(ctx, e.folder.main.config, opts); err != nil {
		return fmt.Errorf("preparing the engine's namespace: %w", err)
	}
	table, err := openKeyTable(ctx, e.folder.main.db)
	if err != nil {
		return fmt.Errorf("preparing the engine's table of keys: %w", err)
	}
	gate := &keyGate{table: table, direct: &e.shortcuts.open, inFlight: map[string]chan struct{}{}}
	hosts := map[primitives.ServiceName]static.Hosts{}
	for name, address := range addresses {
		hosts[name] = static.SingleLocalHost(address.String())
	}
	err = e.shortcuts.join(func() (err error) {
		e.server, err = temporal.NewServer(
			temporal.WithConfig(e.config(addresses)),
			temporal.ForServices(temporal.DefaultServices),
			temporal.WithStaticHosts(hosts),
			temporal.WithLogger(e.logger),
			temporal.WithDynamicConfigClient(tuning(opts.Retention)),
			temporal.WithChainedFrontendGrpcInterceptors(everyTick, gate.intercept),
			temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		)
		return err
	})
	if err == nil {
		err = e.server.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the engine: %w", err)
	}
	e.logger.live.Store(true)
	e.shortcuts.open.Store(true)

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var sweeping sync.WaitGroup
	sweeping.Go(func() { table.keepSwept(ctx, opts.Retention, opts.Logger) })
	e.stopSweeping = func() { stop(); sweeping.Wait() }
	return nil
}

// DialOption makes a client in this process call the server without the network.
func (e *Engine) DialOption() grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(e.shortcuts.take)
}

// Stop shuts the server down and unlocks the data folder.
func (e *Engine) Stop() error {
	e.stopSweeping()
	e.logger.live.Store(false)
	e.shortcuts.open.Store(false)
	return errors.Join(e.server.Stop(), e.folder.close())
}

func (e *Engine) config(addresses map[primitives.ServiceName]*net.TCPAddr) *config.Config {
	services := map[string]config.Service{}
	for name, address := range addresses {
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: address.Port, BindOnIP: address.IP.String()}}
	}
	return &config.Config{
		Global:   config.Global{Membership: config.Membership{BroadcastAddress: "127.0.0.1"}},
		Services: services,
		Persistence: config.Persistence{
			DefaultStore:     "main",
			VisibilityStore:  "visibility",
			NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{
				"main":       {SQL: e.folder.main.config},
				"visibility": {SQL: e.folder.visibility.config},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: e.Address},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: e.Address},
	}
}

// serviceAddresses finds a free port for each of the server's services. The server binds them
// itself and exits the process if it can't, so they are tried here first.
func serviceAddresses(ctx context.Context, frontend string) (map[primitives.ServiceName]*net.TCPAddr, error) {
	addresses := map[primitives.ServiceName]*net.TCPAddr{}
	var held []net.Listener
	defer func() {
		for _, listener := range held {
			_ = listener.Close()
		}
	}()
	for _, name := range []primitives.ServiceName{
		primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
	} {
		address := "127.0.0.1:0"
		if name == primitives.FrontendService {
			address = frontend
		}
		listener, err := listenOnLoopback(ctx, "the engine", address)
		if err != nil {
			return nil, err
		}
		held = append(held, listener)
		addresses[name] = listener.Addr().(*net.TCPAddr)
		holdPort(ctx, listener)
	}
	return addresses, nil
}

// holdPort keeps the system from giving a listener's port to someone else for a while after it is closed.
// It leaves a closed connection on the port, which stops only those who ask for any free one.
func holdPort(ctx context.Context, listener net.Listener) {
	caller, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return // the port is then merely unlikely to be taken
	}
	defer caller.Close()
	if called, err := listener.Accept(); err == nil {
		_ = called.Close()
	}
}

func listenOnLoopback(ctx context.Context, what, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s can't listen on %s: %w", what, address, err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s has no login, so it listens on loopback only, not on %s", what, address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err != nil {
		return nil, fmt.Errorf("%s can't listen on %s: %w", what, address, errors.Unwrap(err))
	}
	return listener, nil
}
