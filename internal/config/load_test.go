package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/undercover/undercover/internal/connector/http"
	_ "github.com/undercover/undercover/internal/kinds"

	_ "github.com/undercover/undercover/internal/kinds" // a config can't be read without them

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// loadFiles loads a folder of files, given as names and contents in turn. Its error names them without the folder.
func loadFiles(t *testing.T, files ...string) (*config.Config, string) {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	cfg, err := config.LoadWith(dir, func(name string) (string, bool) { return "s3cret-value", name == "SET" })
	if err != nil {
		return nil, strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
	}
	return cfg, ""
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	_, problems := loadFiles(t, "undercover.yaml", `connectors:
  crm:
    http: ${ env.UNSET }
    timeout: 30
services:
  onboard:
    steps:
      - id: save
        call: cmr
      - log: ${ steps.svae.body } ${ env.SET }
agents:
  new-customer:
    service: onbord
    queu: async
  other:
    queue: SYNC_QUEUE_4
    steps:
      - sleep: soon
`)
	require.Equal(t, `undercover.yaml:3:11: the environment variable UNSET is unset or empty. Set it, or give a default: ${ env.UNSET ?? "..." }.
undercover.yaml:4:14: timeout: "30" isn't a length of time; write one such as 500ms, 30s, 5m, 72h or 7d.
undercover.yaml:9:15: service "onboard" uses connector "cmr", which doesn't exist. Did you mean "crm"?
undercover.yaml:10:14: no earlier step has the id "svae". Did you mean "save"?
undercover.yaml:10:14: `+"`env`"+` exists only under callers and connectors, which keeps secrets out of jobs.
undercover.yaml:13:14: agent "new-customer" uses service "onbord", which doesn't exist. Did you mean "onboard"?
undercover.yaml:14:5: agent "new-customer" has no key "queu". Did you mean "queue"?
undercover.yaml:16:12: agent "other" uses queue "SYNC_QUEUE_4", which doesn't exist. Did you mean "SYNC_QUEUE_1"?
undercover.yaml:18:16: "soon" isn't a length of time; write one such as 500ms, 30s, 5m, 72h or 7d, or a time such as 2027-01-31T09:00:00Z.`, problems)
}

func TestProblems(t *testing.T) {
	t.Parallel()
	const agent = "agents:\n  a:\n    output: 1\n"
	const steps = "agents:\n  a:\n    steps:\n      - "
	for text, want := range map[string]string{
		"":                                    "a.yaml:1:1: the config has no agents",
		"agents:\n\ta: 1":                     "a.yaml:2:1: this isn't valid YAML",
		agent + "    output: 2":               `the key "output" is also on line 3`,
		agent + "    if: input.x > 1":         "one whole expression",
		agent + "    id: fixed":               "would merge all events",
		agent + "    enabled: maybe":          "must be true or false",
		agent + "    http: a\n    message: b": "can have only one of them",
		agent + "    if: ${ event.bdy }":      `event has no field "bdy". Did you mean "body"?`,
		agent + "    inputs: {n: intger}":     `Did you mean "integer"?`,
		agent + "    inputs: {n: {type: integer, default: x}}":                       "the default must be a whole number",
		agent + "    inputs: {n: string}\n    if: ${ input.m == 1 }":                 `input has no field "m"`,
		agent + "callers: {c: {token: t, roles: [r]}}":                               "needs `roles`, or `public: true`",
		agent + "queues: {q: {rate: fast}}":                                          "isn't a rate",
		agent + "queues: {q: {blackouts: [{from: Sat 22:00, to: '06:00'}]}}":         "both be daily, both weekly or both dated",
		agent + "connectors: {c: {http: 'ftp://u:pw@host'}}":                         "must be a URL that starts with http",
		agent + "services: {x: {steps: [{service: y}]}, y: {steps: [{service: x}]}}": "without end: x > y > x",
		steps + "log: ${ true ? 1 : 2 }":                                             "a.yaml:4:14: this isn't valid YAML: mapping values are not allowed in this context. YAML splits",
		steps + "log: ${ 'a' + ' #' }":                                               "put the whole value in quotes",
		steps + "{log: ${ input }}":                                                  "put the whole value in quotes",
		steps + "log: ${ 1 + }":                                                      "unexpected token",
		steps + "log: Order #${ input.id } came":                                     "for a comment",
		steps + `log: ${ event.headers["X-Kind"] }`:                                  `Did you mean "x-kind"?`,
		steps + "log: ${ event.headers.authorization }":                              "stored without it",
		steps + "log: ${ item }":                                                     `there is no "item" here`,
		steps + "{log: a, path: /b}":                                                 "`path` goes with `call`, not with `log`",
		steps + "{set: {a: 1}}":                                                      "needs an `id`",
		steps + "{emit: nobody}":                                                     `no agent takes the message "nobody"`,
		steps + "{id: my-step, log: a}\n      - log: ${ steps.my-step }":             `Write steps["my-step"]`,
		"```yaml\n" + agent + "```\n":                                                "a.yaml:1:1: this line is a Markdown fence",
		strings.ReplaceAll(agent, " ", "\u00a0"):                                     "a.yaml:2:1: there is a no-break space here",
		strings.ReplaceAll(agent, "  ", "\u00a0 "):                                   "a.yaml:2:1: there is a no-break space here",
		agent + "    with:\n      name:\u00a0Ada":                                    "a.yaml:5:7: there is a no-break space here",
		agent + "    queue: async\u00a0":                                             "a.yaml:4:12: there is a no-break space here",
		steps + "log: “Hello”":                                                       "a.yaml:4:14: YAML takes curly quotes for part of the text",
		"a: &a [*a]":                                                                 "nested more than 100 levels",
	} {
		_, problems := loadFiles(t, "a.yaml", text)
		require.Contains(t, problems, want, text)
	}
}

func TestAFolderIsOneConfig(t *testing.T) {
	t.Parallel()
	const agents = "\uFEFFagents:\r\n  a: &base\r\n    service: s\r\n  b:\r\n    <<: *base\r\n    enabled: no\r\n"
	cfg, problems := loadFiles(t, "a.yaml", agents, "b.yml", "---\nservices: {s: {output: [007, 1.50, '2']}}\n", ".#a.yaml", "?", "a.test.yaml", "?")
	require.Empty(t, problems)
	require.False(t, cfg.Agents["b"].IsEnabled())
	require.Equal(t, `{"output":["007",1.50,"2"]}`, string(cfg.Agents["b"].Plan.Stored))

	_, problems = loadFiles(t, "a.yaml", "agents: {a: {output: 1}}", "b.yaml", "agents: {a: {output: 2}}")
	require.Contains(t, problems, `b.yaml:1:10: agent "a" is also defined in a.yaml`)
}

func TestAKeyWithoutItsValueIsAProblemAndNullIsKept(t *testing.T) {
	t.Parallel()
	_, problems := loadFiles(t, "a.yaml", "agents:\n  a:\n    order_by:\n    steps:\n      - if:\n        log: hello\n      - commit:\n")
	require.Regexp(t, `^a.yaml:3:\d+: order_by has no value.*\na.yaml:5:\d+: if has no value[^\n]*$`, problems)

	cfg, problems := loadFiles(t, "a.yaml", "agents: {a: {steps: [{id: all, for_each: [1], output: null, steps: [set: 2]}]}}")
	require.Empty(t, problems)
	plan, err := config.ReadPlan(cfg.Agents["a"].Plan.Stored)
	require.NoError(t, err)
	require.NotNil(t, plan.Steps[0].Output, "without one, an item is the last step's result")
}

func TestSecretsAreKnown(t *testing.T) {
	t.Parallel()
	cfg, problems := loadFiles(t, "key", "from-a-file\n", "a.yaml", `
agents: {a: {output: 1}}
connectors:
  c:
    http: http://user:pass-word@host/${ env.SET }
    headers: {X-Api-Key: "${ file('key') }"}
`)
	require.Empty(t, problems)
	require.Equal(t, "from-a-file", cfg.Connectors["c"].Settings.(*http.Settings).Headers["X-Api-Key"])
	require.Equal(t, "[hidden] [hidden] [hidden] [hidden]", cfg.Secrets.Hide("s3cret-value pass-word from-a-file dXNlcjpwYXNzLXdvcmQ="))
}

func TestBlackouts(t *testing.T) {
	t.Parallel()
	for blackout, want := range map[string]string{
		// Berlin's clocks go forward during this one.
		"from: Sat 22:00, to: sunday 06:00, zone: Europe/Berlin": "2027-03-27T21:00:00Z 2027-03-28T04:00:00Z",
		"from: '23:00', to: '01:00'":                             "2027-03-27T23:00:00Z 2027-03-28T01:00:00Z",
		"from: Sat 12:00, to: Sat 06:00":                         "2027-03-27T12:00:00Z 2027-04-03T06:00:00Z",
		"from: 2027-03-27, to: 2027-03-28, zone: Asia/Tokyo":     "2027-03-26T15:00:00Z 2027-03-28T15:00:00Z",
	} {
		cfg, problems := loadFiles(t, "a.yaml", "agents: {a: {output: 1}}\nqueues: {q: {blackouts: [{"+blackout+"}]}}")
		require.Empty(t, problems)
		now := time.Date(2027, 3, 28, 0, 0, 0, 0, time.UTC)
		var current []job.Span
		for _, span := range cfg.Queues["q"].Rules(now).Blackouts {
			if !now.Before(span.From) && now.Before(span.To) {
				current = append(current, span)
			}
		}
		require.Len(t, current, 1, blackout)
		require.Equal(t, want, current[0].From.Format(time.RFC3339)+" "+current[0].To.Format(time.RFC3339))
	}
}

func TestTypographyInsideTextStays(t *testing.T) {
	t.Parallel()
	cfg, problems := loadFiles(t, "a.yaml", "agents:\n  a:\n    output:\n      - 5\u00a0km\n      - '“a”'\n      - |-\n        \u00a0b\n        ```\n")
	require.Empty(t, problems)
	require.Equal(t, []any{"5\u00a0km", "“a”", "\u00a0b\n```"}, cfg.Agents["a"].Output.Source())
}

func TestAClassOfStatusesStandsForEachOfThem(t *testing.T) {
	t.Parallel()
	cfg, problems := loadFiles(t, "a.yaml", `
agents: {a: {steps: [{call: some, accept: 4XX}]}}
connectors:
  some: {http: "http://host", retry: {on: [429, 5xx]}}
  none: {http: "http://host", retry: {on: []}}
`)
	require.Empty(t, problems)
	on := cfg.Connectors["some"].Retry.On
	require.Len(t, on, 101)
	require.Subset(t, on, []int{429, 500, 599})
	require.Equal(t, config.Statuses{}, cfg.Connectors["none"].Retry.On)

	plan, err := config.ReadPlan(cfg.Agents["a"].Plan.Stored)
	require.NoError(t, err)
	require.Contains(t, plan.Steps[0].Accept, 404)
}

func TestADefaultIsReadLikeAGivenValue(t *testing.T) {
	t.Parallel()
	cfg, problems := loadFiles(t, "a.yaml", `
agents:
  a:
    output: 1
    inputs:
      count: {type: integer, default: "5"}
      urgent: {type: boolean, default: "false"}
      text: {default: "$${ name }"}
      page: {type: object, default: {}, fields: {size: {type: integer, default: 20}}}
`)
	require.Empty(t, problems)
	input, err := cfg.Agents["a"].Inputs.Fit(nil, false)
	require.NoError(t, err)
	require.Equal(t, `{"count":5,"urgent":false,"text":"${ name }","page":{"size":20}}`, string(value.JSON(input)))
}
