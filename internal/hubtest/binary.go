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
	return filepath.Join(filepath.Dir(file), "..", "..")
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

// raceFlags instrument this module and the standard library alone: with Temporal's server and SQLite,
// the hub is ten times slower. The rest still tell the detector of their locks and atomic operations.
// scripts/race has the same flags.
var raceFlags = []string{
	"-race", "-gcflags=all=-race=false -d=checkptr=0,ssa/intrinsics/off", "-gcflags=std=", "-gcflags=github.com/undercover/undercover/...=",
}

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
		path, args = path+"-race", append(args, raceFlags...)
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

// Need returns the path of a program that the test can't do without. If it is neither on the PATH
// nor at one of the glob patterns, the test is skipped, or fails if UNDERCOVER_TEST_NO_SKIP is set.
func Need(tb testing.TB, program string, patterns ...string) string {
	tb.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
			return paths[len(paths)-1]
		}
	}
	if os.Getenv("UNDERCOVER_TEST_NO_SKIP") != "" {
		tb.Fatalf("%s isn't installed", program)
	}
	skipped.Store(tb.Name(), program)
	tb.Skipf("%s isn't installed", program)
	return ""
}

var skipped sync.Map

// Main runs a package's tests, and names those that were skipped for want of a program.
func Main(m *testing.M) int {
	// Tests spend much of their time waiting, so more run at once than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(min(2*runtime.GOMAXPROCS(0), 16)))
	code := m.Run()
	for test, program := range skipped.Range {
		fmt.Printf("skipped %s: it needs %s\n", test, program)
	}
	return code
}

// Scale returns the size for a load test: full if UNDERCOVER_TEST_FULL is set, and otherwise quick.
func Scale(quick, full int) int {
	if os.Getenv("UNDERCOVER_TEST_FULL") != "" {
		return full
	}
	return quick
}
