package connector_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	_ "github.com/undercover/undercover/internal/connector/http"
)

func TestAReloadKeepsAConnectionWhoseSettingsAreTheSame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	var open connector.Pool
	use := func(password string) *connector.Connection {
		require.NoError(t, os.WriteFile(path, []byte(`
connectors:
  crm: {http: "http://127.0.0.1", basic: {user: u, password: `+password+`}, outbox: {queues: [{queue: async}]}}
agents:
  a: {steps: [{call: crm}]}
`), 0o600))
		cfg, err := config.Load(path)
		require.NoError(t, err)
		c, release, err := open.Use(cfg, "crm")
		require.NoError(t, err)
		release()
		return c
	}
	first := use("old")
	require.Same(t, first, use("old"))
	require.NotSame(t, first, use("new"))
}
