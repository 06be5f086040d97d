package interp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/undercover/undercover/internal/kinds" // a config can't be read without them

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// echo answers each call with its body, and refuses those to /fail.
type echo struct {
	interp.Effects
	calls []job.Call
}

func (e *echo) Call(_ context.Context, call job.Call) (any, error) {
	e.calls = append(e.calls, call)
	if call.Path == "/fail" {
		return nil, &job.Failure{Message: "refused", Cause: job.Refused, Status: 400}
	}
	return value.NewObject("status", 200, "body", call.Body.Value()), nil
}

func (*echo) Log(*job.Job, string) {}

// load checks an agent, whose keys are given as the inside of a YAML { }.
func load(t require.TestingT, dir, agent string) *config.Agent {
	path := filepath.Join(dir, "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
connectors: {out: {http: "http://127.0.0.1:1"}}
services:
  twice: {steps: [{id: a, call: out, body: "${ input }"}, {id: b, call: out, body: ["${ steps.a.body }"]}], output: "${ steps.b.body }"}
  countdown:
    inputs: {n: integer}
    steps: [{id: rest, if: "${ input.n > 0 }", service: countdown, with: {n: "${ input.n - 1 }"}}]
    output: "${ concat([input.n], steps.rest ?? []) }"
agents: {a: {`+agent+`}}`), 0o600))
	cfg, err := config.Load(path)
	require.NoError(t, err)
	return cfg.Agents["a"]
}

// admit makes a job for an agent, with the plan as a worker would read it.
func admit(t require.TestingT, dir, keys, body string) (*config.Plan, *job.Job) {
	agent := load(t, dir, keys)
	parsed, err := wire.Read(wire.JSONType, []byte(body))
	require.NoError(t, err)
	j, err := interp.Admit(agent, &interp.Arrival{Event: job.Event{Raw: job.NewRaw([]byte(body))}, Body: parsed})
	require.NoError(t, err)
	j.ID = "j"
	plan, err := config.ReadPlan(agent.Plan.Stored)
	require.NoError(t, err)
	return plan, j
}

func runToEnd(t require.TestingT, plan *config.Plan, j *job.Job) []job.Call {
	effects := &echo{}
	for machine := interp.New(plan, j, effects); j.State.Status == job.Running; {
		before := len(effects.calls)
		require.NoError(t, machine.Advance(context.Background()))
		require.LessOrEqual(t, len(effects.calls), before+1, "a second effect began before the first was stored")
	}
	return effects.calls
}

func TestSteps(t *testing.T) {
	t.Parallel()
	const input = `{"items":[1,2],"text":"a/b?c=\"<&>","dots":"..","line":"a\r\nb"}`
	for _, c := range []struct{ agent, output, failure string }{
		{agent: `steps: [{id: s, if: false, call: out}], output: "${ [steps.s] }"`, output: `[null]`},
		{agent: `steps: [{id: s, service: countdown, with: {n: 2}}], output: "${ steps.s }"`, output: `[2,1,0]`},
		{agent: `steps: [{service: countdown, with: {n: 99}}]`, failure: "nested more than 32"},
		{agent: `steps: [{service: countdown}]`, failure: "input.n is missing"},
		{
			agent:  `steps: [{id: s, for_each: "${ input.items }", steps: [{for_each: [a, b], steps: [{set: "${ item }${ index }"}]}]}], output: "${ steps.s }"`,
			output: `[["a0","b1"],["a0","b1"]]`,
		},
		{agent: `steps: [{for_each: "${ input.missing }", steps: [{log: a}]}]`, failure: "gives null, not a list"},
		{
			agent:  `steps: [{id: s, for_each: [1], on_error: continue, steps: [{call: out, path: /fail}]}], output: "${ steps.s }"`,
			output: `{"error":"refused","cause":"refused","status":400,"body":null}`,
		},
		{agent: `steps: [{if: "${ input.text }", log: a}]`, failure: "gives a string, not true or false"},
		{agent: `steps: [{activity: A, args: ["${ repeat(input.text, 90000) }", "${ repeat(input.text, 90000) }"]}]`, failure: "arguments take more"},
		{agent: `steps: [{call: out, path: "/a/${ input.dots }"}]`, failure: `".." as a segment`},
		{agent: `steps: [{call: out, path: "/a/${ input.missing }"}]`, failure: "is empty"},
		{agent: `steps: [{call: out, headers: {X: "${ input.line }"}}]`, failure: "line break"},
		{agent: `steps: [{id: s, call: out, body: "<a>${ input.text }</a>"}], output: "${ steps.s.body }"`, output: `"<a>a/b?c=&#34;&lt;&amp;&gt;</a>"`},
		{
			agent:  `steps: [{id: s, call: out, body: '{"a": "${ input.text }", "b": ${ input.text }}'}], output: "${ fromJSON(steps.s.body) }"`,
			output: `{"a":"a/b?c=\"<&>","b":"a/b?c=\"<&>"}`,
		},
	} {
		plan, j := admit(t, t.TempDir(), c.agent, input)
		runToEnd(t, plan, j)
		require.Equal(t, c.output, string(j.State.Output), c.agent)
		if c.failure != "" {
			require.Equal(t, job.Broken, j.State.Status, c.agent)
			require.Contains(t, j.State.Failure().Message, c.failure)
		}
	}
}

func TestValuesStayInTheirPartOfAURL(t *testing.T) {
	t.Parallel()
	plan, j := admit(t, t.TempDir(), `steps: [{call: out, path: "/a/${ input.v }?q=${ input.v }", query: {r: ["${ input.v }", null]}}]`, `{"v":"/?&= #"}`)
	require.Equal(t, "/a/%2F%3F&=%20%23?q=%2F%3F%26%3D+%23&r=%2F%3F%26%3D+%23", runToEnd(t, plan, j)[0].Path)
}

func TestAKeyWithoutItsValueIsNoKey(t *testing.T) {
	t.Parallel()
	for id, want := range map[string]string{`order-${ input.n }`: "order-1", `order-${ input.missing }`: "", `${ [input.n, ''] }`: "", `${ input.n }-${ input.missing }`: "", `${ {} }`: ""} {
		_, j := admit(t, t.TempDir(), `output: 1, id: "`+id+`"`, `{"n":1}`)
		require.Equal(t, want, j.Key)
	}
}

func TestAJobThatOutgrowsItsPayloadBreaks(t *testing.T) {
	t.Parallel()
	var noise strings.Builder
	for n := range 130_000 {
		noise.WriteString(job.Digest(fmt.Sprint(n)))
	}
	plan, j := admit(t, t.TempDir(), `steps: [{id: s, set: "${ input.half + reverse(input.other)[0] }"}]`, `{"half":"`+noise.String()+`","other":["a"]}`)
	runToEnd(t, plan, j)
	require.Contains(t, j.State.Failure().Message, "has no room")
}
