package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestCasesRunWithoutTemporalOrSecrets(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, receiverConfig+"agents: {a: {steps: [{call: out, body: '${ input.n + 1 }'}]}}")
	output, code := hub.Try("test")
	require.Equal(t, 1, code)
	require.Contains(t, output, "undercover.yaml has no tests; write cases in undercover.test.yaml")

	hub.WriteFile("undercover.test.yaml", `cases:
  - {name: right, agent: a, event: {body: {n: 1}}, expect: {calls: [body: 2]}}
  - {name: wrong, agent: a, event: {body: {n: 1}}, expect: {calls: [body: 3]}}
`)
	hub.WriteFile("other.yaml", "another config")
	hub.WriteFile("other.test.yaml", "its tests")
	output, code = hub.Try("test")
	require.Equal(t, 1, code)
	require.Equal(t, []string{
		"ok    right", "FAIL  wrong", "      undercover.test.yaml:3:75: calls[0].body is 2, not 3.", "undercover: 1 of 2 cases failed", "",
	}, strings.Split(output, "\n"))
	require.JSONEq(t, `{"cases":[{"name":"right","problems":[]}]}`, hub.Run("test", "--run", "right", "--json"))
	require.NoDirExists(t, hub.Dir+"/.undercover")

	output, code = hub.Try("check")
	require.Equal(t, 1, code)
	require.Contains(t, output, "RECEIVER is unset")
	hub.Run("check", "--no-secrets")
	require.Contains(t, hub.Run("schema"), `"title": "Undercover config"`)
}
