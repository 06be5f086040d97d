package e2e

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

// The command first waits for O_ASYNC on its tie to the hub, which can be set only once it has started.
func TestACommandDiesWithTheHub(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `
connectors:
  run: {command: [sh, -c, "until grep -q flags:.*20000 /proc/$$/fdinfo/3; do :; done; sleep 3600 > pipe & wait"], timeout: 2h}
agents:
  a: {steps: [{call: run}]}
`)
	path := filepath.Join(hub.Dir, "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	hub.Send("a", "")
	pipe, err := os.Open(path) // returns once the command's child has its end
	require.NoError(t, err)
	defer pipe.Close()

	hub.Kill()
	require.NoError(t, pipe.SetReadDeadline(time.Now().Add(hubtest.Patience)))
	_, err = io.ReadAll(pipe) // returns once the child is gone
	require.NoError(t, err)
}
