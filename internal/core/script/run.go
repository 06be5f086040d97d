package script

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

const (
	maxLines     = 100
	maxLineBytes = 4 << 10
)

// Call is what a script is given.
type Call struct {
	// Owner is whose share of the slots it runs in.
	Owner string
	// Scope gives the values of input, steps, job and event, and in a loop of item and index.
	Scope  func(name string) any
	InLoop bool
	// Property is the getProperty of apia_http's request.
	Property func(name string) any
	// Limit defaults to DefaultRun.
	Limit time.Duration
}

// Result is what a script did.
type Result struct {
	// Value is what it returned. For apia_http that is null, or an object of status, headers and body.
	Value any
	// Lines are what it logged, even if it failed.
	Lines []string
}

var (
	//go:embed prelude.js
	preludeSource string
	prelude       = goja.MustCompile("prelude", preludeSource, true)

	//go:embed xmatters.js
	xMattersSource string
	xMatters       = goja.MustCompile("xmatters", xMattersSource, true)
)

// run is one run of a script, on a runtime of its own.
type run struct {
	*bridge
	program *Program
	call    Call
	lines   []string
}

func newRun(p *Program, call Call) *run {
	vm := goja.New()
	vm.SetMaxCallStackSize(maxCalls)
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	return &run{bridge: newBridge(vm), program: p, call: call}
}

func (r *run) outcome() (o outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			o.err = fmt.Errorf("%s: the script can't be run: %v", r.program.name, cause)
		}
	}()
	// Inside a call, whatever the script throws comes back as an error, even from a getter.
	whole, _ := goja.AssertFunction(r.vm.ToValue(func(goja.FunctionCall) goja.Value { return r.begin() }))
	returned, err := whole(nil)
	if err == nil {
		convert, _ := goja.AssertFunction(r.vm.ToValue(func() { o.Value = r.fromJS(r.settled(returned)) }))
		_, err = convert(nil)
	}
	o.Lines, o.err = r.lines, r.explain(err)
	return o
}

// begin runs the script's top level and then its function.
func (r *run) begin() goja.Value {
	values := r.globals()
	characters, items := r.defineSizeChecks()
	r.invoke(r.must(r.vm.RunProgram(prelude)), r.vm.ToValue(r.log), characters, items)
	var answer goja.Value
	if r.program.Answers() {
		property := func(name string) goja.Value { return r.toJS(nil, "", r.call.Property(name)) }
		answer = r.invoke(r.must(r.vm.RunProgram(xMatters)), r.vm.ToValue(property))
	}
	r.must(r.vm.RunProgram(r.program.code))
	entry := r.vm.Get(r.program.entry)
	if _, ok := goja.AssertFunction(entry); !ok {
		panic(r.vm.NewTypeError("%s isn't a function", r.program.entry))
	}
	if answer != nil {
		return r.invoke(answer, entry)
	}
	return r.invoke(entry, values["input"](), values["steps"](), values["job"]())
}

// globals defines the job's values. Each is converted when it is first read.
func (r *run) globals() map[string]func() goja.Value {
	names := []string{"input", "steps", "job", "event"}
	if r.call.InLoop {
		names = append(names, "item", "index")
	}
	getters := map[string]func() goja.Value{}
	for _, name := range names {
		var v goja.Value
		getters[name] = func() goja.Value {
			if v == nil {
				v = r.toJS(nil, name, r.call.Scope(name))
			}
			return v
		}
		set := func(other goja.Value) { v = other }
		r.must(nil, r.vm.GlobalObject().DefineAccessorProperty(name, r.vm.ToValue(getters[name]), r.vm.ToValue(set), goja.FLAG_TRUE, goja.FLAG_TRUE))
	}
	return getters
}

// settled gives the result of an async function. With nothing to wait for, it has ended by now or never will.
func (r *run) settled(v goja.Value) goja.Value {
	object, _ := v.(*goja.Object)
	if object == nil || object.ExportType() != promiseType {
		return v
	}
	promise := object.Export().(*goja.Promise)
	switch promise.State() {
	case goja.PromiseStatePending:
		panic(r.vm.NewTypeError("the promise that it returned never settles"))
	case goja.PromiseStateRejected:
		panic(promise.Result())
	}
	return promise.Result()
}

func (r *run) log(line string) {
	if len(line) > maxLineBytes {
		line = strings.ToValidUTF8(line[:maxLineBytes], "") + "…"
	}
	if len(r.lines) < maxLines {
		r.lines = append(r.lines, line)
	}
}

// explain puts the script's file and line before an error.
func (r *run) explain(err error) error {
	var stack []goja.StackFrame
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		stack, err = interrupted.Stack(), interrupted.Unwrap()
	} else if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		stack, err = overflow.Stack(), fmt.Errorf("the script's calls are nested more than %d deep", maxCalls)
	} else if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		stack, err = thrown.Stack(), errors.New(r.describe(thrown.Value()))
	} else if err == nil {
		return nil
	}
	for _, frame := range stack {
		if at := frame.Position(); frame.SrcName() == r.program.name {
			return fmt.Errorf("%s:%d:%d: %w", r.program.name, at.Line, at.Column, err)
		}
	}
	return fmt.Errorf("%s: %w", r.program.name, err)
}

// describe writes what a script threw.
func (r *run) describe(thrown goja.Value) string {
	if text := thrown.String(); text != "[object Object]" {
		return text
	}
	return r.stringify(thrown, nil, goja.Undefined(), false).String()
}
