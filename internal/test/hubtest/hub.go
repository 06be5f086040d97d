package hubtest

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// Hub is one `undercover serve` process, in a folder of its own.
type Hub struct {
	*Process
	// Dir holds undercover.yaml and the data folder.
	Dir string
	// Events, Admin and UI are base URLs, and Temporal is an address. They outlast restarts.
	Events, Admin, UI, Temporal string
	// Env and Args are used at each start.
	Env  map[string]string
	Args []string
	// Program is the command that serves, with any arguments before serve. The default is this checkout's binary.
	Program []string
	// Token is sent to the admin listener, if it is set.
	Token string

	tb testing.TB
}

// New prepares a hub with a config, and doesn't start it. env is names and values in turn.
func New(tb testing.TB, config string, env ...string) *Hub {
	tb.Helper()
	events, admin, ui := FreeAddress(tb), FreeAddress(tb), FreeAddress(tb)
	h := &Hub{tb: tb, Dir: tb.TempDir(), Events: "http://" + events, Admin: "http://" + admin, UI: "http://" + ui, Temporal: FreeAddress(tb)}
	h.Env = map[string]string{
		"UNDERCOVER_LISTEN": events, "UNDERCOVER_ADMIN_LISTEN": admin, "UNDERCOVER_UI_LISTEN": ui, "UNDERCOVER_ENGINE_LISTEN": h.Temporal,
	}
	for pair := range slices.Chunk(env, 2) {
		h.Env[pair[0]] = pair[1]
	}
	h.WriteFile("undercover.yaml", config)
	return h
}

// Start is New and Serve.
func Start(tb testing.TB, config string, env ...string) *Hub {
	tb.Helper()
	return New(tb, config, env...).Serve()
}

// Example prepares a hub in a copy of a folder under examples/, and doesn't start it.
func Example(tb testing.TB, name string, env ...string) *Hub {
	tb.Helper()
	h := New(tb, "", env...)
	require.NoError(tb, os.Remove(filepath.Join(h.Dir, "undercover.yaml")))
	require.NoError(tb, os.CopyFS(h.Dir, os.DirFS(filepath.Join(Root(), "examples", name))))
	return h
}

// Join starts another process with the same files, on this one's Temporal server.
func (h *Hub) Join(args ...string) *Hub {
	h.tb.Helper()
	other := New(h.tb, "")
	own := other.Env
	other.Dir, other.Temporal, other.Token, other.Args, other.Env = h.Dir, h.Temporal, h.Token, args, maps.Clone(h.Env)
	maps.Copy(other.Env, own)
	other.Env["TEMPORAL_ADDRESS"] = h.Temporal
	return other.Serve()
}

// Serve starts the process, again if it was stopped, and waits until it is ready.
func (h *Hub) Serve(args ...string) *Hub {
	h.tb.Helper()
	if len(args) > 0 {
		h.Args = args
	}
	program := h.Program
	if program == nil {
		program = []string{Binary(h.tb)}
	}
	h.Process = Launch(h.tb, Command(h.Dir, h.environment(), program[0], slices.Concat(program[1:], []string{"serve"}, h.Args)...))
	h.AwaitOutput(h.tb, "Undercover is running")
	return h
}

// Restart kills the process with SIGKILL, and starts it again.
func (h *Hub) Restart() {
	h.tb.Helper()
	h.Kill()
	h.Serve()
}

func (h *Hub) environment() []string {
	env := []string{"UNDERCOVER_TOKEN=" + h.Token}
	for name, text := range h.Env {
		env = append(env, name+"="+text)
	}
	return env
}

// WriteFile writes a file in the hub's folder.
func (h *Hub) WriteFile(name, content string) {
	h.tb.Helper()
	path := filepath.Join(h.Dir, name)
	require.NoError(h.tb, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(h.tb, os.WriteFile(path, []byte(content), 0o600))
}

// Try runs the undercover command in the hub's folder, and returns all that it printed and its exit code.
func (h *Hub) Try(args ...string) (string, int) {
	h.tb.Helper()
	var output bytes.Buffer
	cmd := Command(h.Dir, h.environment(), Binary(h.tb), args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(h.tb, cmd.Start())
	_ = cmd.Wait() // the exit code tells
	return output.String(), cmd.ProcessState.ExitCode()
}

// Run is Try for a command that must succeed.
func (h *Hub) Run(args ...string) string {
	h.tb.Helper()
	output, code := h.Try(args...)
	require.Zero(h.tb, code, output)
	return output
}

// Client returns a client of the hub's Temporal server.
func (h *Hub) Client() client.Client {
	h.tb.Helper()
	c, err := client.Dial(client.Options{HostPort: h.Temporal, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(h.tb, err)
	h.tb.Cleanup(c.Close)
	return c
}

// TemporalCLI runs Temporal's own command against the hub's server. It must succeed.
func (h *Hub) TemporalCLI(args ...string) string {
	h.tb.Helper()
	output, err := Command(h.Dir, nil, Need(h.tb, "temporal"), append(args, "--address", h.Temporal)...).CombinedOutput()
	require.NoError(h.tb, err, string(output))
	return string(output)
}
