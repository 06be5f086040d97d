// Package hubtest drives the real binary, with its real Temporal server, for tests. Everything that
// it starts listens on loopback and ends with its test.
package hubtest

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root is the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Build builds one of the repository's programs, with the race detector if the tests have it, and
// returns its path. A program that is up to date isn't linked again.
func Build(tb testing.TB, pkg string) string {
	tb.Helper()
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(pkg) }))
	path, err := build.(func() (string, error))()
	require.NoError(tb, err)
	return path
}

var builds sync.Map

func build(pkg string) (string, error) {
	// go test knows only of the files that a test looks at, and would reuse a result after others changed.
	err := filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		_, _ = os.Stat(path)
		return err
	})
	if err != nil {
		return "", err
	}
	path, args := filepath.Join(Root(), ".cache", "bin", filepath.Base(pkg)), []string{"build", "-ldflags=-s -w"}
	if Race {
		path, args = path+"-race", append(args, "-race") // scripts/test has the rest in GOFLAGS
	}
	cmd := exec.CommandContext(context.Background(), "go", append(args, "-o", path, pkg)...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}

// Binary returns the path of the undercover command.
func Binary(tb testing.TB) string {
	tb.Helper()
	return Build(tb, "./cmd/undercover")
}

// Main runs a package's tests.
func Main(m *testing.M) int {
	// Tests spend much of their time waiting, so more run at once than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(min(2*runtime.GOMAXPROCS(0), 16)))
	return m.Run()
}

// Scale returns the size for a load test: full if UNDERCOVER_TEST_FULL is set, and otherwise quick.
func Scale(quick, full int) int {
	if os.Getenv("UNDERCOVER_TEST_FULL") != "" {
		return full
	}
	return quick
}
