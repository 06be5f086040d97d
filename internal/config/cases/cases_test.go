package cases

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
)

func requirePass(t *testing.T, path string) {
	t.Helper()
	cfg, all, err := config.LoadTests(path)
	require.NoError(t, err)
	for _, c := range all {
		result, err := Run(t.Context(), cfg, c)
		require.NoError(t, err)
		assert.Empty(t, result.Problems, c.Name)
	}
}

func TestEveryExampleHasCasesThatPass(t *testing.T) {
	examples, err := filepath.Glob("../../../examples/*/undercover.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, path := range examples {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { requirePass(t, path) })
	}
}

func TestEveryKindOfStepCanBeMocked(t *testing.T) { requirePass(t, "testdata") }

// problemsOf returns all that is wrong with a file of cases for the config in testdata.
func problemsOf(t *testing.T, text string) string {
	t.Helper()
	cfg, err := config.LoadWithoutSecrets("testdata")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.test.yaml", []byte(text), 0o600))
	all, err := config.LoadCases("a.test.yaml", cfg)
	if err != nil {
		return err.Error()
	}
	result, err := Run(t.Context(), cfg, all[0])
	require.NoError(t, err)
	return result.Problems.Error()
}

func TestAWrongCaseFailsAndSaysWhy(t *testing.T) {
	const save = "agent: save, event: {body: {id: 7}}, "
	for text, want := range map[string]string{
		save + "mocks: {save: {body: {a: [1, 2]}}}, expect: {output: {a: [1, 3]}}":  "a.test.yaml:1:114: output.a[1] is 2, not 3.",
		save + "mocks: {save: {body: {a: 1, b: 2}}}, expect: {output: {a: 1}}":      `output also has "b", which is 2.`,
		save + "mocks: {save: {body: {a: 1}}}, expect: {output: null}":              `output is {"a":1}, not null.`,
		save + "mocks: {save: {body: {}}}, expect: {output: {a: null}}":             `output has no field "a"`,
		save + "mocks: {save: {status: 400}}":                                       `the status is broken, not done, at the step "save: call crm": crm answered 400 Bad Request.`,
		save + "mocks: {save: {status: 400}}, expect: {status: broken, error: 500}": `which doesn't hold "500"`,
		save + "mocks: {svae: {status: 200}}":                                       `used the mock "svae". Did you mean "save"?`,
		save + "mocks: {save: [{status: 200}, {status: 500}]}":                      "has 2 answers, and only 1 were used",
		save + "expect: {calls: []}":                                                `the number of calls is 1, not 0. The first extra is {"call":"crm"`,
		save + "expect: {calls: [{call: crm}, {call: crm}]}":                        "this call wasn't made",
		save + "expect: {calls: [{body: {id: '7'}}]}":                               `calls[0].body.id is 7, not "7".`,
		save + "expect: {calls: [{headers: {X-Id: 8}}]}":                            `calls[0].headers.X-Id is "7", not "8".`,
		save + "expect: {reply: {status: 200}}":                                     "the job made no reply",
		save + "expect: {logs: [Lost]}":                                             `no line of the log holds "Lost". It has ["Saved 7"].`,
		save + "expect: {key: 8}":                                                   `key is "7", not "8".`,
		save + "expect: {ouptut: 1}":                                                `Did you mean "output"?`,
		save + "mocks: {save: }":                                                    `the mock "save" is empty`,
		"agent: svae":                                                               `Did you mean "save"?`,
		"agent: save, event: {file: missing.json}":                                  "the event's file can't be read",
		"agent: approve": `the status is waiting, not done: no mock ends the step "answer: wait approval".`,
	} {
		t.Run(strings.TrimPrefix(text, save), func(t *testing.T) {
			require.Contains(t, problemsOf(t, "cases: [{name: a case, "+text+"}]"), want)
		})
	}
}

func TestAFileWithoutCasesFails(t *testing.T) {
	require.Contains(t, problemsOf(t, "# nothing yet\n"), "the file has no `cases`")
}
