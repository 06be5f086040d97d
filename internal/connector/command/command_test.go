//go:build unix

package command

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// scriptConnection connects to a command that is a shell script beside its config.
func scriptConnection(t *testing.T, script string) (_ *connector.Connection, dir string) {
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "run.sh"), []byte(script), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "undercover.yaml"), []byte(`
connectors:
  run: {command: [sh, run.sh], env: {API_TOKEN: a-long-token}}
agents:
  a: {steps: [{call: run}]}
`), 0o600))
	cfg, err := config.Load(dir)
	require.NoError(t, err)
	c, release, err := new(connector.Pool).Use(cfg, "run")
	require.NoError(t, err)
	t.Cleanup(release)
	return c, dir
}

func TestCommand(t *testing.T) {
	t.Setenv("OTHER_SECRET", "another connector's")
	for _, c := range []struct {
		script       string
		call         job.Call
		result, fail string
		retried      bool
	}{
		{script: `printf '%s|' "$@"`, call: job.Call{Args: []string{"a b", "$(id); *", ""}}, result: `{"status":0,"body":"a b|$(id); *||","stderr":""}`},
		{script: `cat; echo note >&2`, call: job.Call{Body: value.Doc(`{"n":19.990}`)}, result: `{"status":0,"body":{"n":19.990},"stderr":"note"}`},
		{script: `echo "$IDEMPOTENCY_KEY,$OTHER_SECRET,$API_TOKEN"`, call: job.Call{Key: "j.1"}, result: `{"status":0,"body":"j.1,,[hidden]","stderr":""}`},
		{script: `yes "$API_TOKEN" | head -n 2000 | tr -d '\n' >&2; head -c 8186 /dev/zero | tr '\0' ' ' >&2`, result: `{"status":0,"body":null,"stderr":""}`},
		{script: `exit 3`, call: job.Call{Accept: []int{3}}, result: `{"status":3,"body":null,"stderr":""}`},
		{script: `echo no paper >&2; exit 3`, fail: "run exited with 3: no paper"},
		{script: `exit 75`, fail: "run exited with 75", retried: true},
		{script: `kill -9 $$`, fail: "run was cut short: signal: killed", retried: true},
		{script: `head -c 10485761 /dev/zero`, fail: "run ran, but printed more than 10 MiB"},
		{script: `sleep 60`, call: job.Call{Timeout: 1e8}, fail: "run didn't answer within 100ms", retried: true},
	} {
		connection, _ := scriptConnection(t, c.script)
		c.call.Connector = "run"
		result, err := connection.Attempt(t.Context(), c.call)
		if c.fail == "" {
			require.NoError(t, err, c.script)
			require.Equal(t, c.result, string(value.JSON(result)))
			continue
		}
		require.EqualError(t, err, c.fail)
		_, retried := errors.AsType[*interp.Transient](err)
		require.Equal(t, c.retried, retried, c.script)
	}
}

func TestCommandEndsWithItsChildren(t *testing.T) {
	c, dir := scriptConnection(t, `sleep 3600 > pipe & wait`)
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = c.Attempt(ctx, job.Call{Timeout: 1e12}) }()
	pipe, err := os.Open(filepath.Join(dir, "pipe")) // returns once the child has its end
	require.NoError(t, err)
	defer pipe.Close()
	cancel()
	_, err = io.ReadAll(pipe) // returns once the child is gone
	require.NoError(t, err)
}
