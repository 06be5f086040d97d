package route

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
)

func TestTheMostSpecificRouteWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
agents:
  updates: {route: {type: CIM, verb: update}, output: 1}
  designs: {route: {type: cim, verb: "*", noun: design}, output: 1}
  settles: {route: {type: CIM, verb: update, noun: design}, output: 1}
  exact: {route: {type: CIM, verb: update, noun: design, version: 1.0}, output: 1}
`), 0o600))
	cfg, err := config.Load(path)
	require.NoError(t, err)
	for message, want := range map[Address]string{
		{"cim", "UPDATE", "Design", "1.0"}: "exact", {"CIM", "update", "design", "1"}: "settles",
		{"CIM", "update", "*", ""}: "updates", {"CIM", "delete", "design", ""}: "designs",
	} {
		assert.Equal(t, want, Match(cfg, message).Name)
	}
	require.Nil(t, Match(cfg, Address{"*", "update", "design", "1.0"}))
}
