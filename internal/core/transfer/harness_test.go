package transfer

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestMain(m *testing.M) { os.Exit(hubtest.Main(m)) }

// bench runs integrations through the interpreter on a real database, without Temporal, so that a
// test can lose the process and the latest state between any two slices.
type bench struct {
	interp.Effects
	t      *testing.T
	dir    string
	db     *database.DB
	runner Runner
	// address is for the config, and dialect is its scheme.
	address, dialect string
	// failed holds the messages of the parked records, by number.
	failed map[int]string
	// between is called after each slice, and returns whether the process dies before that is stored.
	between func(state *job.IntegrationState) (crash bool)
}

func newBench(t *testing.T, address string) *bench {
	db, err := database.Open("db", address, time.Minute)
	require.NoError(t, err)
	b := &bench{t: t, dir: t.TempDir(), db: db, address: address, runner: Runner{fixedLength: time.Nanosecond}}
	b.dialect, _, _ = strings.Cut(address, ":")
	t.Cleanup(func() {
		b.runner.Close()
		db.Close()
	})
	return b
}

func (b *bench) Integrate(ctx context.Context, t *interp.Transfer) error {
	return b.runner.Run(ctx, b, t, b.dir)
}

func (b *bench) Database(string) (*database.DB, error) { return b.db, nil }

func (b *bench) Park(_ context.Context, failed []job.FailedRecord) error {
	for _, f := range failed {
		b.failed[f.Origin.Number] = f.Failure.Message
	}
	return nil
}

// sql runs statements, and returns the rows of the last as JSON.
func (b *bench) sql(statements ...string) (rows string) {
	b.t.Helper()
	for _, text := range statements {
		result, err := b.db.Run(b.t.Context(), []job.Statement{{Text: []string{text}}})
		require.NoError(b.t, err, text)
		rows = string(value.JSON(result.Rows))
	}
	return rows
}

func (b *bench) write(name, content string) {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(content), 0o600))
}

func (b *bench) read(name string) string {
	data, err := os.ReadFile(filepath.Join(b.dir, name))
	require.NoError(b.t, err)
	return string(data)
}

// try runs an integration until it stops, on some ids if there are any.
func (b *bench) try(integration string, ids ...any) *job.State {
	b.t.Helper()
	b.write("undercover.yaml", "connectors: {db: {sql: '"+b.address+"'}}\nintegrations:\n  it: {"+integration+"}")
	cfg, err := config.Load(filepath.Join(b.dir, "undercover.yaml"))
	require.NoError(b.t, err)
	stored := cfg.Integrations["it"].Plans.All.Stored
	if ids != nil {
		stored = cfg.Integrations["it"].Plans.ByIDs.Stored
	}
	plan, err := config.ReadPlan(stored)
	require.NoError(b.t, err)
	b.failed = map[int]string{}
	state := job.Marshal(job.NewState(""))
	id := job.NewID("it", job.Now())
	for range 100 {
		j := &job.Job{ID: id, Input: value.Store(value.NewObject("ids", ids))}
		require.NoError(b.t, job.Unmarshal(state, &j.State))
		if j.State.Status != job.Running {
			return &j.State
		}
		require.NoError(b.t, interp.New(plan, j, b).Advance(b.t.Context()))
		if b.between != nil && b.between(j.State.Lead().Integration) {
			b.runner.Close()
		} else {
			state = job.Marshal(j.State)
		}
	}
	b.t.Fatalf("the run gets no further than %s", state)
	return nil
}

// run is try for a run that must end with certain counts.
func (b *bench) run(succeeded, failed int, integration string, ids ...any) {
	b.t.Helper()
	state := b.try(integration, ids...)
	require.Nil(b.t, state.Failure())
	require.Equal(b.t, job.Counts{Succeeded: succeeded, Failed: failed}, state.Integrated.Counts, b.failed)
	require.Len(b.t, b.failed, failed)
}

// crashEveryOther loses every second slice.
func (b *bench) crashEveryOther() {
	crashed := false
	b.between = func(*job.IntegrationState) bool {
		crashed = !crashed
		return crashed
	}
}
