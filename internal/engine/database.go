package engine

import (
	"context"
	"database/sql"
	"database/sql/driver"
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

// With synchronous=normal SQLite keeps the file whole through a power cut, and leaves syncing each
// commit to us: see session and walFile.
const pragmas = "_pragma=journal_mode=wal&_pragma=synchronous=normal&_pragma=busy_timeout=10000" +
	"&_pragma=cache_size=-16000&_pragma=temp_store=memory&_pragma=wal_autocheckpoint=4000" +
	"&_pragma=journal_size_limit=67108864&_time_format=sqlite"

// sessions is how many of the server's requests may be waiting for one sync.
const sessions = 64

// database is one SQLite file that the server reaches through our connections.
type database struct {
	config *config.SQL
	db     *sql.DB
	// reader is the writer, unless long queries must not hold up writes.
	writer, reader *connection
	log            *walFile
}

// layout says how a database differs from the server's own.
type layout struct {
	// adjust changes a new file's schema.
	adjust      func(context.Context, *sql.Tx) error
	longQueries bool
}

// openDatabase opens the file, making it first if need be.
func openDatabase(ctx context.Context, path string, l layout, halt func(error)) (d *database, err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(ctx, path, l.adjust); err != nil {
			return nil, err
		}
	}
	dsn := "file:" + uriPath(path) + "?" + pragmas
	d = &database{config: &config.SQL{PluginName: sqlite.PluginName, DatabaseName: uriPath(path)}}
	if d.writer, err = connect(dsn); err != nil {
		return nil, err
	}
	d.reader = d.writer
	if l.longQueries {
		if d.reader, err = connect(dsn); err != nil {
			return nil, errors.Join(err, d.writer.close())
		}
	}
	d.db = sql.OpenDB(d)
	d.db.SetMaxOpenConns(sessions)
	d.db.SetMaxIdleConns(sessions)
	if d.log, err = openWAL(d.writer, path, halt); err == nil {
		err = d.handToServer()
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// Connect and Driver make a database a driver.Connector.
func (d *database) Connect(context.Context) (driver.Conn, error) { return &session{database: d}, nil }
func (*database) Driver() driver.Driver                          { return nil }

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
	return errors.Join(d.db.Close(), d.log.close(), d.reader.close(), d.writer.close())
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
