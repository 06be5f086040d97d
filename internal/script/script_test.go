package script

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/value"
)

func runSource(tb testing.TB, source, input string, limit time.Duration) (Result, error) {
	program, err := Compile("test.js", source)
	if err != nil {
		return Result{}, err
	}
	return program.Run(tb.Context(), Call{
		Scope: func(name string) any {
			return map[string]any{"input": value.Doc(input).Value(), "job": value.NewObject("id", "j1")}[name]
		},
		Property: func(name string) any { return map[string]any{"REQUEST_BODY": input}[name] },
		Limit:    limit,
	})
}

func TestValuesPassUnchanged(t *testing.T) {
	const odd = `{"id":9007199254740993,"price":19.990,"20":1.0,"3":[1e3,-0,0.1234567890123456789012,1e400],"__proto__":{"s":"a\u0000é😀"},"bytes":{"$base64":"/wA="}}`
	for _, c := range []struct{ body, input, want string }{
		{`return input`, odd, odd},
		{`return JSON.parse(JSON.stringify(input))`, odd, odd},
		{`return {key: input.id, amount: input.price, text: "#" + input.id}`, odd, `{"key":9007199254740993,"amount":19.990,"text":"#9007199254740993"}`},
		{`return [input.id + 1n, input.price * 2, input.price === 19.99, typeof input.price]`, odd, `[9007199254740994,39.98,true,"number"]`},
		{`return {count: 1, free: !input.total}`, `{"total":0.00,"rate":1.0}`, `{"count":1,"free":true}`},
		{`return input`, `[1.50,1.5,{"a":2.0,"b":2}]`, `[1.50,1.5,{"a":2.0,"b":2}]`},
		{`return input`, `[{"p":1.50},{"p":1.5},{"p":2},{"p":2.00}]`, `[{"p":1.50},{"p":1.5},{"p":2},{"p":2.00}]`},
		{`input.z = 1; delete input["1"]; return input`, `{"2":0,"a":0,"1":0}`, `{"2":0,"a":0,"z":1}`},
		{`return [new Date(0), undefined, job.id, arguments[2].id]`, `{}`, `["1970-01-01T00:00:00.000Z",null,"j1","j1"]`},
		{`return JSON.stringify({a: input.a, b: 1}, (k, v) => k == "b" ? undefined : v, 1)`, `{"a":1.50}`, `"{\n \"a\": 1.50\n}"`},
		{`return (async () => await 7)()`, `{}`, `7`},
		{`return [typeof require, typeof fetch, typeof process, typeof setTimeout].join()`, `{}`, `"undefined,undefined,undefined,undefined"`},
		{``, `{}`, `null`},
	} {
		result, err := runSource(t, "function main(input) { "+c.body+" }", c.input, LongestRun)
		if assert.NoError(t, err, c.body) {
			assert.Equal(t, c.want, string(value.JSON(result.Value)), c.body)
		}
	}
}

func TestErrorsGiveFileAndLine(t *testing.T) {
	for body, want := range map[string]string{
		`return input.a.b`:                   `^test.js:2:\d+: TypeError`,
		`throw {code: 7}`:                    `^test.js:2:\d+: {"code":7}`,
		`return (`:                           `^test.js:3:\d+: Unexpected token`,
		`main()`:                             `^test.js:2:\d+: .*nested more than 2000 deep`,
		`new java.util.Date()`:               `^test.js:2:\d+: .*class java.util.Date is Java`,
		`importClass(Packages.java.io.File)`: `^test.js:2:\d+: .*class java.io.File is Java`,
		`importPackage(java.io)`:             `^test.js:2:\d+: .*package java.io is Java`,
		`"x".repeat(2 ** 31)`:                `^test.js:2:\d+: RangeError`,
		`new Array(2 ** 31).fill(0)`:         `^test.js:2:\d+: RangeError`,
		`JSON.parse("[".repeat(1e7))`:        `^test.js:2:\d+: SyntaxError.*nested`,
		`return {total: input.none * 2}`:     `^test.js: .*NaN at "total"`,
		`let s = "x"; for (let i = 0; i < 28; i++) s += s; return s`: `^test.js.*RangeError`,
		`return new Map()`:                 `^test.js: .*Map`,
		`const a = {}; a.a = a; return a`:  `^test.js: .*circular`,
		`return new Promise(() => {})`:     `^test.js: .*never settles`,
		`return (async () => input.a.b)()`: `^test.js:2:\d+: TypeError`,
		`throw {toString() { throw 1 }}`:   `^test.js`,
	} {
		_, err := runSource(t, "function main() {\n"+body+"\n}", `{}`, LongestRun)
		if assert.Error(t, err, body) {
			assert.Regexp(t, want, err.Error())
		}
	}
	_, err := runSource(t, "function other() {}", `{}`, 0)
	require.EqualError(t, err, "test.js needs a function main or apia_http")
}

func TestTimeLimitCannotBeCaught(t *testing.T) {
	result, err := runSource(t, "function main() {\nconsole.warn('began', input); for (;;) try { for (;;); } catch (e) {}\n}", `{"a":1}`, 500*time.Millisecond)
	require.Error(t, err)
	require.Regexp(t, `^test.js:\d+:\d+: the script ran past its time limit of 500ms`, err.Error())
	require.Equal(t, []string{`warning: began {"a":1}`}, result.Lines)
}

func TestMemoryLimitStopsOnlyTheScriptAtFault(t *testing.T) {
	var runs sync.WaitGroup
	runs.Go(func() {
		_, err := runSource(t, `function main() { const kept = []; for (let i = 0; i < 200; i++) kept.push("x".repeat(1024).repeat(1 << 14)) }`, `{}`, LongestRun)
		assert.ErrorIs(t, err, errMemory)
	})
	runs.Go(func() {
		_, err := runSource(t, `function main() { for (const end = Date.now() + 1000; Date.now() < end;); }`, `{}`, LongestRun)
		assert.NoError(t, err)
	})
	runs.Wait()
}

func TestXMattersAnswers(t *testing.T) {
	for body, want := range map[string]string{
		`return null`:   `null`,
		`return "fine"`: `{"status":200,"headers":{},"body":"fine"}`,
		`importClass(Packages.org.apache.commons.httpclient.Header);
		 response.setHeader(new Header("X-Empty", request.getProperty("Absent") === null));
		 response.setStatusLine(HttpVersion.HTTP_1_1, 409);
		 response.setBodyString(JSON.stringify(JSON.parse(request.getProperty("REQUEST_BODY"))));
		 return response`: `{"status":409,"headers":{"x-empty":"true"},"body":"{\"n\":1.10}"}`,
	} {
		result, err := runSource(t, "function apia_http(request, response) {"+body+"}", `{"n":1.10}`, LongestRun)
		require.NoError(t, err)
		require.Equal(t, want, string(value.JSON(result.Value)))
	}
	_, err := runSource(t, "load('lib.js');\nfunction apia_http() {}", `{}`, LongestRun)
	require.ErrorContains(t, err, "test.js:1:1: Error: load is part of the Integration Agent")
}

func BenchmarkSmallScript(b *testing.B) {
	for b.Loop() {
		_, err := runSource(b, `function main(input) { return {total: input.price * input.count} }`, `{"price":19.990,"count":3}`, 0)
		require.NoError(b, err)
	}
}
