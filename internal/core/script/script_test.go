package script

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/data/value"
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
		`JSON.parse("[".repeat(1e7))`:        `^test.js:2:\d+: SyntaxError.*nested`,
		`return {total: input.none * 2}`:     `^test.js: .*NaN at "total"`,
		`return new Map()`:                   `^test.js: .*Map`,
		`const a = {}; a.a = a; return a`:    `^test.js: .*circular`,
		`return new Promise(() => {})`:       `^test.js: .*never settles`,
		`return (async () => input.a.b)()`:   `^test.js:2:\d+: TypeError`,
		`throw {toString() { throw 1 }}`:     `^test.js`,
	} {
		_, err := runSource(t, "function main() {\n"+body+"\n}", `{}`, LongestRun)
		if assert.Error(t, err, body) {
			assert.Regexp(t, want, err.Error())
		}
	}
	_, err := runSource(t, "function other() {}", `{}`, 0)
	require.EqualError(t, err, "test.js needs a function main or apia_http")
}

func TestAValueThatIsTooLongIsRefusedBeforeItIsMade(t *testing.T) {
	const parts = `let s = "x".repeat(1 << 20), holes = []; holes[2 ** 28] = 1;`
	for _, body := range []string{
		`"x".repeat(2 ** 28)`, `"".padEnd(2 ** 28)`,
		`for (let i = 0; i < 8; i++) s += s; s.trim()`,
		`for (let i = 0; i < 8; i++) s = s + s; s.trim()`,
		"var double = (t) => `${t}${t}`; for (let i = 0; i < 8; i++) s = double(s); s.trim()",
		`s.replaceAll("x", "y".repeat(256))`, `s.slice(-256).replace(/x/g, s)`,
		`Array(256).fill(s).join("")`, `return Array(256).fill(s)`,
		`[...Array(2 ** 28).keys()]`, `new Array(2 ** 28).includes(1)`, `Array.from({length: 2 ** 28})`,
		`[...holes]`, `holes.fill(0)`, `holes.toSorted()`, `holes.join("")`, `return {holes}`,
	} {
		_, err := runSource(t, "function main() {"+parts+"\n"+body+"\n}", `{}`, LongestRun)
		if assert.Error(t, err, body) {
			assert.Regexp(t, `^test.js(:\d:\d+)?: RangeError: a script can't make \d+ (characters|items) at once`, err.Error(), body)
		}
	}
}

func TestSizeChecksChangeNoResult(t *testing.T) {
	for body, want := range map[string]string{
		`var n = 1, o = {n}; o.n += n += 2; return [n, o.n, 1 + 2 + "3", String(1n + 2n)]`:                       `[3,4,"33","3"]`,
		`const [a = 1 + 1, ...b] = [undefined, ..."xy"], {c, ...d} = {c: 1, ...{e: 2}}; return [a, b, d]`:        `[2,["x","y"],{"e":2}]`,
		`class A { n = 1 + 1; ["m" + 1](k = this.n + 1) { return k } }; return new A()?.m1(...[])`:               `3`,
		`function* g() { let s = "a"; s += yield; return s }; const i = g(); i.next(); return i.next("b").value`: `"ab"`,
		"return [String.raw`\\n${1 + 1}`, `${[1, 2]}`, Array(2).length, Array(2, 3), Array?.(1).length]":         `["\\n2","1,2",2,[2,3],1]`,
		`return "ab".repeat(1e5).replace(/a/g, "c".repeat(20)).replaceAll("x", "y".repeat(1e3)).length`:          `2100000`,
		`return [[3, 1, 2].sort().join(), "a-b".replace("-", "$&$&"), "a-b".replace(/\w/g, (c) => c + c)]`:       `["1,2,3","a--b","aa-bb"]`,
	} {
		result, err := runSource(t, "function main() {"+body+"}", `{}`, LongestRun)
		if assert.NoError(t, err, body) {
			assert.Equal(t, want, string(value.JSON(result.Value)), body)
		}
	}
}

func TestAPatternMatchesALongText(t *testing.T) {
	result, err := runSource(t, `function main() { return /^(?:ab|c)*$/.test("abc".repeat(100000)) }`, `{}`, LongestRun)
	require.NoError(t, err)
	require.Equal(t, true, result.Value)
}

func TestAMatchThatRunsOutOfTimeIsNotTakenForNoMatch(t *testing.T) {
	require.Greater(t, regexp2.DefaultMatchTimeout, LongestRun+grace)
	regexp2.DefaultMatchTimeout = 4 * time.Second
	defer func() { regexp2.DefaultMatchTimeout = longestMatch }()
	_, err := runSource(t, `function main() { return /^(a|aa)+\1$/.test("a".repeat(99) + "!") }`, `{}`, 100*time.Millisecond)
	require.ErrorContains(t, err, "ran past its time limit of 100ms")
}

func TestAScriptThatCannotBeStoppedKeepsItsSlot(t *testing.T) {
	program, err := Compile("test.js", `function main() {}`)
	require.NoError(t, err)
	require.NoError(t, slots.Acquire(t.Context(), atOnce))
	slots.Release(atOnce)

	stuck := make(chan any)
	_, err = program.Run(t.Context(), Call{Scope: func(string) any { return <-stuck }, Limit: 500 * time.Millisecond})
	require.ErrorContains(t, err, "ran past its time limit")
	require.False(t, slots.TryAcquire(atOnce))
	close(stuck)
	require.NoError(t, slots.Acquire(t.Context(), atOnce))
	slots.Release(atOnce)
}

func TestLogAndFileHaveLimits(t *testing.T) {
	result, err := runSource(t, `function main() { for (let i = 0; i < 200; i++) console.log("é".repeat(5000)) }`, `{}`, LongestRun)
	require.NoError(t, err)
	require.Equal(t, slices.Repeat([]string{strings.Repeat("é", 2048) + "…"}, 100), result.Lines)

	_, err = Decode("long.js", bytes.Repeat([]byte(" "), 513<<10))
	require.EqualError(t, err, "long.js has 513 KiB, and a script may have 512")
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

func TestOneAgentsScriptsDontTakeEverySlot(t *testing.T) {
	loop, err := Compile("loop.js", "function main() { for (;;) {} }")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	var begun atomic.Int32
	for range 10 * atOnce {
		running.Go(func() {
			_, _ = loop.Run(ctx, Call{Owner: "busy", Limit: LongestRun, Scope: func(string) any { begun.Add(1); return nil }})
		})
	}
	for begun.Load() == 0 {
		runtime.Gosched()
	}
	_, err = runSource(t, "function main() { return 1 }", "null", LongestRun)
	require.NoError(t, err)
	require.LessOrEqual(t, int64(begun.Load()), 3*shares.Each, "each reads three values")
}
