package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const watchedConfig = "callers: {a: {token: '${ file(\"token\") }'}}\nagents: {a: {public: true, output: 1}}\n"

func writeWatched(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// reloaded asserts that the watcher sees a change at its second look, and none once it has loaded.
func reloaded(t *testing.T, w *Watcher) (*Config, error) {
	t.Helper()
	require.False(t, w.Changed())
	require.True(t, w.Changed())
	cfg, err := w.Load()
	require.False(t, w.Changed())
	return cfg, err
}

func TestWatcherFollowsTheSwapOfAKubernetesVolume(t *testing.T) {
	t.Chdir(t.TempDir())
	publish := func(version string) {
		writeWatched(t, version+"/undercover.yaml", watchedConfig)
		writeWatched(t, version+"/token", "token"+version)
		require.NoError(t, os.Symlink(version, "..data_tmp"))
		require.NoError(t, os.Rename("..data_tmp", "..data"))
	}
	publish("..1")
	require.NoError(t, os.Symlink("..data/undercover.yaml", "undercover.yaml"))
	require.NoError(t, os.Symlink("..data/token", "token"))
	w := NewWatcher(".")
	_, err := w.Load()
	require.NoError(t, err)

	publish("..2")
	cfg, err := reloaded(t, w)
	require.NoError(t, err)
	require.Equal(t, []string{"token..2"}, cfg.Callers["a"].Token)
}

func TestWatcherSeesFilesComeAndGo(t *testing.T) {
	t.Chdir(t.TempDir())
	writeWatched(t, "a.yaml", watchedConfig)
	w := NewWatcher(".")
	_, err := w.Load()
	require.ErrorContains(t, err, "token")

	writeWatched(t, "token", "the secret that was missing")
	_, err = reloaded(t, w)
	require.NoError(t, err)

	writeWatched(t, "b.yaml", "agents: {b: {public: true, output: 1}}\n")
	require.False(t, w.Changed())
	writeWatched(t, "b.yaml", "agents: {b: {public: true, output: 1}, c: {public: true, output: 1}}\n")
	cfg, err := reloaded(t, w)
	require.NoError(t, err)
	require.Len(t, cfg.Agents, 3)

	require.NoError(t, os.Remove("b.yaml"))
	cfg, err = reloaded(t, w)
	require.NoError(t, err)
	require.Len(t, cfg.Agents, 1)

	writeWatched(t, ".a.yaml.swp", "an editor's")
	writeWatched(t, "a.test.yaml", "cases: []")
	require.False(t, w.Changed() || w.Changed()) //nolint:staticcheck // It takes two looks.
}
