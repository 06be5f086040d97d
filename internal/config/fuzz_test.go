package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/job"
)

// FuzzLoad checks that no text makes loading panic, and that what loads makes plans that jobs can carry.
func FuzzLoad(f *testing.F) {
	examples, err := filepath.Glob("../../examples/*/undercover.yaml")
	require.NoError(f, err)
	for _, example := range examples {
		text, err := os.ReadFile(example)
		require.NoError(f, err)
		f.Add(text)
	}
	path := filepath.Join(f.TempDir(), "undercover.yaml")
	f.Fuzz(func(t *testing.T, text []byte) {
		require.NoError(t, os.WriteFile(path, text, 0o600))
		cfg, err := config.LoadWith(path, func(string) (string, bool) { return "", false })
		if err != nil {
			return
		}
		for _, agent := range cfg.Agents {
			plan, err := config.ReadPlan(agent.Plan.Stored)
			require.NoError(t, err)
			require.Len(t, job.Marshal(plan), len(agent.Plan.Stored))
		}
	})
}
