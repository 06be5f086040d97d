package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

const modulePath = "github.com/undercover/undercover"

func installRun(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	output, err := hubtest.Command(dir, env, program, args...).CombinedOutput()
	require.NoError(t, err, string(output))
	return strings.TrimSpace(string(output))
}

func TestInstalledCopiesRunOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	hubtest.Slow(t, "it links the program twice")
	// The repository is one commit of the files as they are now.
	origin := filepath.Join(t.TempDir(), "undercover.git")
	inOrigin := []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=" + hubtest.Root()}
	installRun(t, "", nil, "git", "init", "--quiet", "--bare", origin)
	installRun(t, hubtest.Root(), inOrigin, "git", "add", "--all")
	installRun(t, hubtest.Root(), inOrigin, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "test")
	goEnv := func(name string) string { return installRun(t, hubtest.Root(), nil, "go", "env", name) }

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		commit := installRun(t, hubtest.Root(), inOrigin, "git", "rev-parse", "HEAD")
		installRun(t, bin, []string{
			"GOBIN=" + bin, "GOPRIVATE=" + modulePath,
			// The dependencies come from the module cache, so nothing leaves the machine.
			"GOPROXY=file://" + filepath.Join(goEnv("GOMODCACHE"), "cache", "download"), "GOSUMDB=off",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		}, "go", "install", modulePath+"/cmd/undercover@"+commit)
		require.Regexp(t, `^undercover version v\d`, installFirstSteps(t, filepath.Join(bin, "undercover")))
	})

	t.Run("release archive", func(t *testing.T) {
		dist := t.TempDir()
		name := "undercover-v0.0.1-test-" + runtime.GOOS + "-" + runtime.GOARCH
		// With the machine's own settings, the build cache serves.
		installRun(t, dist, []string{
			inOrigin[0], inOrigin[1], "DIST=" + dist, "PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH, "CGO_ENABLED=" + goEnv("CGO_ENABLED"), "GOFLAGS=" + goEnv("GOFLAGS"),
		}, filepath.Join(hubtest.Root(), "scripts", "release.sh"), "v0.0.1-test")
		installRun(t, dist, nil, "shasum", "--check", "SHA256SUMS")
		installRun(t, dist, nil, "tar", "-x", "-f", name+".tar.gz")
		require.FileExists(t, filepath.Join(dist, name, "examples", "hello", "undercover.yaml"))
		require.Equal(t, "undercover version v0.0.1-test", installFirstSteps(t, filepath.Join(dist, name, "undercover")))
	})
}

// installFirstSteps does what a newcomer does, in an empty folder, and returns the program's version.
func installFirstSteps(t *testing.T, program string) string {
	t.Helper()
	dir := t.TempDir()
	var env []string
	for name, address := range hubtest.New(t, "").Env {
		env = append(env, name+"="+address)
	}
	installRun(t, dir, env, program, "init")
	serve := hubtest.Launch(t, hubtest.Command(dir, env, program, "serve"))
	serve.AwaitOutput(t, "Undercover is running")
	require.Contains(t, installRun(t, dir, env, program, "send", "hello", `{"name":"Ada"}`, "--wait"), `{"greeting":"Hello, Ada"}`)
	require.Zero(t, serve.Signal(os.Interrupt))
	return installRun(t, dir, env, program, "--version")
}
