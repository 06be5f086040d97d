package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadWithScript(t *testing.T, yaml, script string) (*Config, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.js"), []byte(script), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "undercover.yaml"), []byte(yaml), 0o600))
	return Load(dir)
}

func TestFaultsOfSenders(t *testing.T) {
	const agent, broker = "\nagents: {a: {public: true, output: 1}}", "connectors: {b: {amqp: 'amqp://host'}, h: {http: 'http://host'}}\n"
	for yaml, want := range map[string]string{
		`agents: {a: {route: {verb: update}, output: 1}, b: {route: {noun: design}, output: 1}}`: `tie: both match */update/design/*`,
		`agents: {a: {route: {verb: update}, output: 1}, b: {route: {verb: UPDATE}, output: 1}}`: `tie`,
		`agents: {a: {route: {verb: "up*"}, output: 1}}`:                                         `* stands for a whole value`,
		`agents: {a: {soap: Customers, output: 1}}`:                                              `a service and an operation`,
		`agents: {a: {soap: S/op, output: 1}, b: {soap: S/op, output: 1}}`:                       `publishes S/op too`,
		`agents: {a: {soap: S/op, inputs: {first name: string}, output: 1}}`:                     `can't be the name of an XML element`,
		`agents: {a: {steps: [{script: b.js}]}}`:                                                 `there is no script at`,
		`agents: {a: {steps: [{script: a.js}]}}`:                                                 `a.js:2:9: Unexpected token`,

		broker + `agents: {a: {consume: {connector: h, address: q}, output: 1}}`:                   `isn't a broker`,
		broker + `agents: {a: {consume: {connector: b, address: q}}}`:                              "needs `steps`",
		broker + `agents: {a: {consume: {connector: b, address: q, format: eventmsg}, output: 1}}`: "`output` belongs on those",
		broker + `agents: {a: {steps: [{call: b}]}}`:                                               "needs an `address`",

		`callers: {c: {signature: github}}` + agent:                                               "needs a `secret`",
		`callers: {c: {signature: standard, secret: "whsec_!"}}` + agent:                          `is base64`,
		`callers: {c: {signature: github, secret: s, tolerance: 1m}}` + agent:                     `covers a timestamp`,
		`callers: {c: {signature: github, secret: s, roles: [admin]}}` + agent:                    `can't operate the hub`,
		`callers: {c: {signature: slack, secret: s}, d: {signature: slack, secret: [s]}}` + agent: `can't be told apart`,
	} {
		_, err := loadWithScript(t, yaml, "function main() {\n  return)\n}")
		assert.ErrorContains(t, err, want, yaml)
	}
}

func TestAPlanCarriesItsScript(t *testing.T) {
	cfg, err := loadWithScript(t, `agents: {a: {steps: [{script: a.js}]}}`, "\uFEFFfunction apia_http() {}\r\n")
	require.NoError(t, err)
	require.Equal(t, "a.js", filepath.Base(cfg.Files[1]))
	require.True(t, cfg.Agents["a"].Plan.Replies)
	carried, err := ReadPlan(cfg.Agents["a"].Plan.Stored)
	require.NoError(t, err)
	require.Equal(t, "function apia_http() {}\r\n", carried.Steps[0].ScriptSource)
}
