// Command testcluster is a stock Temporal server on PostgreSQL, for tests of a hub on an outside
// cluster. It makes its schemas on first use, and no namespace.
//
//	testcluster POSTGRES_URL FRONTEND HISTORY MATCHING WORKER
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/netip"
	"net/url"
	"os"
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	serverlog "go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
)

var services = []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService}

func main() {
	if len(os.Args) != 2+len(services) {
		log.Fatal("usage: testcluster POSTGRES_URL FRONTEND HISTORY MATCHING WORKER")
	}
	if err := start(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
	fmt.Println("Temporal is running")
	select {}
}

func start(postgres string, addresses []string) error {
	address, err := url.Parse(postgres)
	if err != nil {
		return err
	}
	cfg := &config.Config{
		Global:   config.Global{Membership: config.Membership{BroadcastAddress: "127.0.0.1"}},
		Services: map[string]config.Service{},
		Persistence: config.Persistence{
			DefaultStore: "temporal", VisibilityStore: "visibility", NumHistoryShards: 4, DataStores: map[string]config.DataStore{},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: "test", CurrentClusterName: "test",
			ClusterInformation: map[string]cluster.ClusterInformation{"test": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: addresses[0]}},
		},
		PublicClient: config.PublicClient{HostPort: addresses[0]},
	}
	for name, version := range map[string]string{"temporal": versions.Version, "visibility": versions.VisibilityVersion} {
		if err := ensureSchema(address, name, version); err != nil {
			return fmt.Errorf("making the database %s: %w", name, err)
		}
		cfg.Persistence.DataStores[name] = config.DataStore{SQL: database(address, name)}
	}
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, name := range services {
		hosts[name] = static.SingleLocalHost(addresses[i])
		cfg.Services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: int(netip.MustParseAddrPort(addresses[i]).Port()), BindOnIP: "127.0.0.1"}}
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg), temporal.ForServices(temporal.DefaultServices), temporal.WithStaticHosts(hosts),
		temporal.WithLogger(serverlog.NewZapLogger(serverlog.BuildZapLogger(serverlog.Config{Level: "error"}))),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithDynamicConfigClient(dynamicconfig.StaticClient{
			dynamicconfig.EnableServerVersionCheck.Key():      false,
			dynamicconfig.NamespaceCacheRefreshInterval.Key(): time.Second,
		}),
	)
	if err != nil {
		return err
	}
	return server.Start()
}

func database(address *url.URL, name string) *config.SQL {
	password, _ := address.User.Password()
	return &config.SQL{
		PluginName: postgresql.PluginNamePGX, DatabaseName: name, ConnectAddr: address.Host, ConnectProtocol: "tcp",
		User: address.User.Username(), Password: password, MaxConns: 4, MaxIdleConns: 4,
	}
}

func ensureSchema(address *url.URL, name, version string) error {
	text, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+name+"/schema.sql")
	if err != nil {
		return err
	}
	statements, err := persistence.LoadAndSplitQueryFromReaders([]io.Reader{bytes.NewReader(text)})
	if err == nil {
		// It leaves a database that exists as it is.
		err = asAdmin(database(address, "postgres"), func(db sqlplugin.AdminDB) error { return db.CreateDatabase(name) })
	}
	if err != nil {
		return err
	}
	return asAdmin(database(address, name), func(db sqlplugin.AdminDB) error {
		if tables, err := db.ListTables(name); err != nil || len(tables) > 0 {
			return err
		}
		for _, statement := range statements {
			if err := db.Exec(statement); err != nil {
				return err
			}
		}
		return errors.Join(db.CreateSchemaVersionTables(), db.UpdateSchemaVersion(name, version, version))
	})
}

func asAdmin(cfg *config.SQL, do func(sqlplugin.AdminDB) error) error {
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, cfg, resolver.NewNoopResolver(), serverlog.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	return errors.Join(do(db), db.Close())
}
