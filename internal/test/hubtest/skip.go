package hubtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func noSkip() bool { return os.Getenv("UNDERCOVER_TEST_NO_SKIP") != "" }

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
	require.False(tb, noSkip(), "%s isn't installed", program)
	skip(tb, "it needs "+program)
	return ""
}

// Slow skips a test that takes a minute or so, unless UNDERCOVER_TEST_NO_SKIP is set.
func Slow(tb testing.TB, why string) {
	tb.Helper()
	if !noSkip() {
		skip(tb, why)
	}
}

// skip also notes the test for scripts/test, as go test shows nothing of a package that passes.
func skip(tb testing.TB, why string) {
	tb.Helper()
	if file, err := os.OpenFile(os.Getenv("UNDERCOVER_TEST_SKIPPED"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, err = fmt.Fprintf(file, "skipped %s: %s\n", tb.Name(), why)
		require.NoError(tb, err)
		require.NoError(tb, file.Close())
	}
	tb.Skip(why)
}
