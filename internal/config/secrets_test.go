package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector/http"
)

func TestWhereASettingIsUsedSaysWhetherItIsACredential(t *testing.T) {
	const word, key = "contoso-prod", "T0123456789abcdefghijk"
	for _, c := range []struct {
		connector, setting string
		hidden             bool
	}{
		{`http: "https://${ env.X }.example.com"`, word, false},
		{`http: "https://example.com/${ env.X }"`, word, false},
		{`http: "https://example.com/${ env.X }"`, "0f8fad5b-d9cb-469f-a165-70867728950e", false},
		{`http: "https://example.com", headers: {X-Thing: "${ env.X }"}`, word, false},
		{`http: "https://example.com", headers: {Stripe-Account: "${ env.X }"}`, key, false},
		{`http: "https://example.com", basic: {user: "${ env.X }", password: p}`, word, false},
		{`command: [tool, --shop, "${ env.X }"], env: {WHERE: "${ env.X }"}`, word, false},
		{`http: "https://example.com/hooks/${ env.X }"`, key, true},
		{`http: "https://example.com/?key=${ env.X }"`, word, true},
		{`http: "https://u:${ env.X }@example.com"`, word, true},
		{`http: "https://example.com", headers: {X-Thing: "${ env.X }"}`, key, true},
		{`http: "https://example.com", headers: {X-Thing: "${ secret(env.X) }"}`, word, true},
		{`http: "https://example.com", headers: {X-Shop-Key: "${ env.X }"}`, word, true},
		{`http: "https://example.com", headers: {Authorization: "Token t=${ env.X }, v=1"}`, word, true},
		{`command: [tool, --token, "${ env.X }"]`, word, true},
		{`command: [tool, "--password=${ env.X }"]`, word, true},
		{`command: [tool], env: {DB_PASS: "${ env.X }"}`, word, true},
		{`command: [tool], env: {DB: "postgres://u:${ env.X }@host/db"}`, word, true},
	} {
		for _, variable := range []string{"SHOP", "TENANT", "API_TOKEN"} {
			path := filepath.Join(t.TempDir(), "a.yaml")
			text := "agents: {a: {output: 1}}\nconnectors: {c: {" + strings.ReplaceAll(c.connector, "env.X", "env."+variable) + "}}"
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			cfg, err := config.LoadWith(path, func(string) (string, bool) { return c.setting, true })
			require.NoError(t, err)
			require.Equal(t, c.hidden, cfg.Secrets.HideCredentials(c.setting) != c.setting, text)
			require.Equal(t, "[hidden]", cfg.Secrets.Hide(c.setting), "errors and logs show no setting")
		}
	}
}

func TestAnswersLoseTheKeyOfAnAddress(t *testing.T) {
	t.Parallel()
	cfg, problems := loadFiles(t, "url", "https://crm.example.com/hooks/T0123456789abcdefghijk", "a.yaml", `
agents: {a: {output: 1}}
connectors: {c: {http: "${ file('url') }"}}
`)
	require.Empty(t, problems)
	require.Equal(t, "https://crm.example.com/hooks/[hidden]", cfg.Secrets.HideCredentials(cfg.Connectors["c"].Settings.(*http.Settings).Address))
}

func TestATypoBesideASecretDoesNotShowIt(t *testing.T) {
	t.Parallel()
	const web = "connectors:\n  c:\n    http: https://example.com\n    "
	for text, want := range map[string]string{
		`callers: {c: {token:hunter2}}`:                         "Put a colon and a space after `token`",
		`callers: {c: {token hunter2}}`:                         "Put a colon and a space after `token`",
		`callers: {c: {token=hunter2}}`:                         "Put a colon and a space after `token`",
		`callers: {c: {tokn:hunter2}}`:                          `has no key "[hidden]"`,
		`callers: {c: {token: abc,hunter2}}`:                    `has no key "[hidden]"`,
		`callers: {c: {token: *hunter2}}`:                       "a.yaml:1:22: YAML takes a value that begins with *",
		`callers: {c: {token: '${ env.T ? "hunter2" }'}}`:       "an expression in this token can't be read",
		`callers: {c: {token: '${ env.T ?? hunter2 }'}}`:        "can use only env",
		`callers: {c: {token: '${ int("hunter2") }'}}`:          "an expression in this token",
		`callers: {c: {token: 'hunter2${hunter2'}}`:             "an expression in this token",
		`callers: {c: {signature: hunter2}}`:                    `signature can't be "[hidden]"`,
		`callers: {token:hunter2}`:                              "may hold only letters",
		web + `headers: {Authorization:Bearer hunter2}`:         "must be a single value",
		web + `headers: {X-Thing:hunter2}`:                      "must be a single value",
		web + `headers: {"X-Key:hunter2": x}`:                   "a character that headers can't hold",
		web + `basic: {user: u, password:hunter2}`:              "Put a colon and a space after `password`",
		web + "timeout: 5s\n      password:hunter2":             "isn't a length of time",
		`connectors: {c: {postgres://u:hunter2@host/db}}`:       "has no key",
		`connectors: {c: {command: [x], env: {TOKEN=hunter2}}}`: "must be a single value",
		`queues: {c: {token:hunter2}}`:                          `has no key "token:[hidden]"`,
	} {
		_, problems := loadFiles(t, "a.yaml", text+"\nagents: {a: {output: 1, public: true}}")
		require.Contains(t, problems, want, text)
		require.NotContains(t, problems, "hunter2", text)
	}
}

func TestARoleThatMayBeMeantForTheLoginIsRefused(t *testing.T) {
	t.Parallel()
	for callers, want := range map[string]string{
		`{ops: {token: t, roles: [admins]}}`:                                   `Did you mean "admin"?`,
		`{ops: {token: t, roles: [Admin]}}`:                                    `Did you mean "admin"?`,
		`{ops: {token: t, roles: [admin]}, b: {token: u, roles: [observers]}}`: `Did you mean "observer"?`,
		`{ops: {token: t, roles: [operator]}}`:                                 `Did you mean "admin"?`,
	} {
		_, problems := loadFiles(t, "a.yaml", "callers: "+callers+"\nagents: {a: {output: 1, public: true}}")
		require.Contains(t, problems, want, callers)
	}
	_, problems := loadFiles(t, "a.yaml", "callers: {ops: {token: t, roles: [admin, spare]}}\nagents: {a: {output: 1, public: true}}")
	require.Empty(t, problems)
}

func TestAFieldThatAResultCannotHaveIsRefused(t *testing.T) {
	t.Parallel()
	const head = "connectors: {web: {http: 'http://x'}, db: {sql: 'sqlite:x.db'}}\nagents:\n  a:\n    steps:\n      - "
	for steps, want := range map[string]string{
		"{id: s, call: web, on_error: continue}\n    output: ${ steps.s.eror }":  `has no field "eror". Did you mean "error"?`,
		"{id: s, call: web}\n    output: ${ steps.s?.boddy.x }":                  `Did you mean "body"?`,
		"{id: s, call: db, sql: select 1}\n    output: ${ steps['s']['row'] }":   `Did you mean "rows"?`,
		"{id: s, call: web, mode: queue}\n    output: ${ steps.s.headers }":      `has no field "headers"`,
		"{id: s, set: {total: 1}}\n    output: ${ steps.s.totl }":                `Did you mean "total"?`,
		"{id: s, call: web}\n    output: ${ steps.s.body.any ?? steps.s.cause }": "",
		"{id: s, activity: A}\n    output: ${ steps.s.any }":                     "",
	} {
		_, problems := loadFiles(t, "a.yaml", head+steps)
		require.Contains(t, problems, want, steps)
		require.Equal(t, want == "", problems == "", problems)
	}
}
