package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
)

// confine lets configs read only what is in a new folder, which it returns.
func confine(tb testing.TB) string {
	dir := tb.TempDir()
	open = func(path string) (*os.File, error) {
		return os.OpenInRoot(dir, strings.TrimPrefix(path, dir+string(filepath.Separator)))
	}
	tb.Cleanup(func() { open = os.Open })
	return dir
}

func TestFuzzedConfigsReadNothingOutsideTheirFolder(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(outside, []byte("a-token-that-is-long-enough"), 0o600))
	dir := confine(t)
	relative, err := filepath.Rel(dir, outside)
	require.NoError(t, err)
	for _, name := range []string{outside, relative} {
		path := filepath.Join(dir, "undercover.yaml")
		require.NoError(t, os.WriteFile(path, []byte("callers:\n  a:\n    token: ${ file(`"+name+"`) }"), 0o600))
		_, err := LoadWith(path, noEnv)
		require.ErrorContains(t, err, "escapes")
	}
}

const fuzzSecret = "s3cr3t-0f-the-fuzzer"

func fuzzEnv(name string) (string, bool) {
	if strings.HasSuffix(name, "URL") {
		return "http://user:" + fuzzSecret + "@127.0.0.1:1/path", true
	}
	return fuzzSecret + name, strings.HasSuffix(name, "TOKEN") || strings.HasSuffix(name, "SECRET")
}

// seedConfigs adds the examples, with their scripts in dir, and the configs in the manual.
func seedConfigs(f *testing.F, dir string) {
	examples, _ := filepath.Glob("../../examples/*/*")
	pages, _ := filepath.Glob("../../docs/*.md")
	require.NotEmpty(f, examples)
	for _, path := range append(examples, pages...) {
		text, _ := os.ReadFile(path) // a folder gives none
		switch {
		case filepath.Base(path) == "undercover.yaml":
			f.Add(text)
		case filepath.Ext(path) == ".js":
			require.NoError(f, os.WriteFile(filepath.Join(dir, filepath.Base(path)), text, 0o600))
		}
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(text, -1) {
			f.Add(block[1])
		}
	}
}

// FuzzLoad checks that any text either gives problems that have a place and no secret, or plans
// that jobs can carry. Loading connects to nothing.
func FuzzLoad(f *testing.F) {
	dir := confine(f)
	seedConfigs(f, dir)
	path := filepath.Join(dir, "undercover.yaml")
	f.Fuzz(func(t *testing.T, text []byte) {
		require.NoError(t, os.WriteFile(path, text, 0o600))
		cfg, err := LoadWith(path, fuzzEnv)
		if err != nil {
			var problems Problems
			require.ErrorAs(t, err, &problems)
			require.NotContains(t, err.Error(), fuzzSecret)
			for _, p := range problems {
				require.True(t, p.File == path && p.Line > 0 && p.Message != "", "%+v", p)
			}
			return
		}
		for _, agent := range cfg.Agents {
			require.NotContains(t, string(agent.Plan.Stored), fuzzSecret)
			plan, err := ReadPlan(agent.Plan.Stored)
			require.NoError(t, err)
			require.JSONEq(t, string(agent.Plan.Stored), string(job.Marshal(plan)))
		}
	})
}
