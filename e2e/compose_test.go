package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestComposeFilesAreValidAndHaveNoDefaultSecrets(t *testing.T) {
	t.Parallel()
	compose := hubtest.Need(t, "docker-compose")
	dir := filepath.Join(hubtest.Root(), "docker")
	for file, services := range map[string][]string{
		"compose.yaml":         {"hub"},
		"compose.cluster.yaml": {"api-1", "api-2", "worker", "postgres", "schema", "temporal", "namespace", "ui"},
	} {
		args := []string{"--file", file, "config", "--services"}
		listed := installRun(t, dir, []string{"SENDER_TOKEN=a", "OPS_TOKEN=b", "POSTGRES_PASSWORD=c"}, compose, args...)
		require.ElementsMatch(t, services, strings.Fields(listed))

		output, err := hubtest.Command(dir, []string{"SENDER_TOKEN=a", "OPS_TOKEN=", "POSTGRES_PASSWORD=c"}, compose, args...).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), "OPS_TOKEN")
	}
}
