package engine

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"

	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	persistence "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	schema "go.temporal.io/server/schema/sqlite"
)

// pragmas make every commit reach the disk before it returns.
const pragmas = "_pragma=journal_mode=wal&_pragma=synchronous=full&_pragma=busy_timeout=10000" +
	"&_pragma=cache_size=-16000&_pragma=temp_store=memory&_pragma=wal_autocheckpoint=4000" +
	"&_pragma=journal_size_limit=67108864&_time_format=sqlite"

// database is one SQLite file that the server reaches through our connection.
type database struct {
	config *config.SQL
	db     *sql.DB
}

// openDatabase opens the file, making it first if need be. adjust may change a new file's schema.
func openDatabase(ctx context.Context, path string, adjust func(context.Context, *sql.Tx) error) (*database, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(ctx, path, adjust); err != nil {
			return nil, err
		}
	}
	d := &database{
		config: &config.SQL{PluginName: sqlite.PluginName, DatabaseName: uriPath(path)},
		db:     sql.OpenDB(connector("file:" + uriPath(path) + "?" + pragmas)),
	}
	d.db.SetMaxOpenConns(1)
	if err := errors.Join(d.db.PingContext(ctx), d.handToServer()); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// handToServer makes the server use our connection. Its SQLite plugin keeps one pool for each
// file and has no option for the driver, so the pool is swapped before the server first uses it.
func (d *database) handToServer() error {
	store, err := openStore(d.config)
	if err != nil {
		return err
	}
	field := reflect.ValueOf(store).Elem().FieldByName("db")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*sqlx.DB]() {
		return errors.New("this version of the server keeps its SQLite pool elsewhere")
	}
	pool := (*sqlx.DB)(field.UnsafePointer())
	stock := pool.DB
	pool.DB = d.db
	return stock.Close()
}

func openStore(cfg *config.SQL) (sqlplugin.DB, error) {
	return persistence.NewSQLDB(sqlplugin.DbKindUnknown, cfg, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
}

func (d *database) close() error {
	if d == nil {
		return nil
	}
	return d.db.Close()
}

// createDatabase builds the schema under another name, so that a crash leaves no half-made file.
func createDatabase(ctx context.Context, path string, adjust func(context.Context, *sql.Tx) error) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", "file:"+uriPath(draft)+"?_pragma=journal_mode=off")
	if err != nil {
		return err
	}
	if err := errors.Join(writeSchema(ctx, db, adjust), db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func writeSchema(ctx context.Context, db *sql.DB, adjust func(context.Context, *sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	err = schema.SetupSchemaOnDB(schemaWriter{tx: tx})
	if err == nil && adjust != nil {
		err = adjust(ctx, tx)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// schemaWriter is as much of an AdminDB as setting up the schema takes.
type schemaWriter struct {
	sqlplugin.AdminDB
	tx *sql.Tx
}

func (w schemaWriter) Exec(statement string, args ...any) error {
	_, err := w.tx.ExecContext(context.Background(), statement, args...)
	return err
}

func uriPath(path string) string {
	return (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}
