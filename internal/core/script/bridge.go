package script

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/undercover/undercover/internal/data/value"
)

// maxSafeInteger is the greatest whole number that JavaScript tells from its neighbours.
const maxSafeInteger = 1<<53 - 1

var promiseType = reflect.TypeFor[*goja.Promise]()

// bridge carries values into a runtime and out of it, so that they pass unchanged.
//
// JavaScript's numbers are doubles. So a whole number beyond them goes in as a BigInt, and a
// fraction with more digits than they hold as a Number object that knows its text. One that a double
// holds but would spell otherwise, such as 19.990, goes in as a plain number, and gets its spelling
// back on the way out. Its methods panic with what the script should see thrown, as goja expects.
type bridge struct {
	vm                                    *goja.Runtime
	nativeParse, nativeStringify, rawJSON goja.Value

	exact map[*goja.Object]string
	// spellings holds "" where two differ.
	spellings map[spelled]string
	// orders holds the fields of objects that JavaScript reorders, as it puts whole numbers first.
	orders map[*goja.Object][]string
	// shown maps each view in that order to its object.
	shown map[*goja.Object]*goja.Object
}

// spelled is a number in the field with a name of one holder, of any if that is nil, or in any field
// if that is anyField.
type spelled struct {
	holder *goja.Object
	field  string
	number float64
}

const anyField = "\x00"

// newBridge also makes the runtime's JSON keep digits.
func newBridge(vm *goja.Runtime) *bridge {
	json := vm.Get("JSON").ToObject(vm)
	b := &bridge{
		vm: vm, nativeParse: json.Get("parse"), nativeStringify: json.Get("stringify"), rawJSON: json.Get("rawJSON"),
		exact: map[*goja.Object]string{}, spellings: map[spelled]string{}, orders: map[*goja.Object][]string{}, shown: map[*goja.Object]*goja.Object{},
	}
	b.must(nil, json.Set("parse", b.parse))
	b.must(nil, json.Set("stringify", func(call goja.FunctionCall) goja.Value {
		replacer, isFunction := goja.AssertFunction(call.Argument(1))
		if _, isList := call.Argument(1).(*goja.Object); isList && !isFunction {
			return b.invoke(b.nativeStringify, call.Arguments...)
		}
		return b.stringify(call.Argument(0), replacer, call.Argument(2), false)
	}))
	return b
}

func (b *bridge) must(v goja.Value, err error) goja.Value {
	if err != nil {
		panic(err)
	}
	return v
}

func (b *bridge) invoke(function goja.Value, arguments ...goja.Value) goja.Value {
	call, _ := goja.AssertFunction(function)
	return b.must(call(goja.Undefined(), arguments...))
}

func (b *bridge) construct(class string, argument any) *goja.Object {
	object, err := b.vm.New(b.vm.Get(class), b.vm.ToValue(argument))
	b.must(nil, err)
	return object
}

// parse is JSON.parse. It also bounds the depth of a sender's text, which goja's own doesn't.
func (b *bridge) parse(call goja.FunctionCall) goja.Value {
	v, err := value.ParseJSON([]byte(call.Argument(0).String()))
	if err != nil {
		panic(b.construct("SyntaxError", "the text isn't valid JSON: "+err.Error()))
	}
	if _, revives := goja.AssertFunction(call.Argument(1)); revives {
		return b.invoke(b.nativeParse, call.Arguments...)
	}
	return b.toJS(nil, "", v)
}

// toJS converts the value of a field, whose holder may be nil.
func (b *bridge) toJS(holder *goja.Object, field string, v any) goja.Value {
	switch v := v.(type) {
	case int, float64, value.Number:
		return b.number(holder, field, v)
	case value.Bytes:
		stored, _ := value.ParseJSON(value.JSON(v))
		return b.toJS(holder, field, stored)
	case []any:
		list := b.vm.NewArray()
		for i, item := range v {
			b.must(nil, list.Set(strconv.Itoa(i), b.toJS(list, strconv.Itoa(i), item)))
		}
		return list
	case *value.Object:
		object := b.vm.NewObject()
		for name, field := range v.All() {
			// Unlike Set, this leaves a field named __proto__ a field.
			b.must(nil, object.DefineDataProperty(name, b.toJS(object, name, field), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
			if name != "" && name[0] >= '0' && name[0] <= '9' {
				b.orders[object] = v.Keys()
			}
		}
		return object
	}
	return b.vm.ToValue(v)
}

func (b *bridge) number(holder *goja.Object, field string, v any) goja.Value {
	text := value.Text(v)
	f, _ := strconv.ParseFloat(text, 64) // out of range, it is infinite
	if math.Abs(f) > maxSafeInteger && len(text) <= 1000 {
		if whole, ok := new(big.Int).SetString(text, 10); ok {
			return b.vm.ToValue(whole)
		}
	}
	if _, unusual := v.(value.Number); unusual && !value.Equal(v, f) {
		object := b.construct("Number", f)
		b.must(nil, object.DefineDataProperty("toString", b.vm.ToValue(func() string { return text }), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
		b.exact[object] = text
		return object
	}
	b.remember(spelled{holder, field, f}, text)
	b.remember(spelled{nil, field, f}, text)
	// A whole number that a script returns under another name is more likely a count of its own.
	if f != math.Trunc(f) {
		b.remember(spelled{nil, anyField, f}, text)
	}
	return b.vm.ToValue(f)
}

func (b *bridge) remember(key spelled, text string) {
	if earlier, seen := b.spellings[key]; seen && earlier != text {
		text = ""
	}
	b.spellings[key] = text
}

func (b *bridge) fromJS(v goja.Value) any {
	text := b.stringify(v, nil, goja.Undefined(), true)
	if goja.IsUndefined(text) {
		return nil
	}
	converted := value.Doc(text.String()).Value()
	if converted == nil && text.String() != "null" {
		panic(b.vm.NewTypeError("the result has text that isn't valid Unicode, such as half of an emoji"))
	}
	return converted
}

// stringify is JSON.stringify. If strict, it refuses what JSON would silently turn into null or {}.
func (b *bridge) stringify(v goja.Value, replacer goja.Callable, indent goja.Value, strict bool) goja.Value {
	depths, written := map[goja.Value]int{}, 0
	return b.invoke(b.nativeStringify, v, b.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		field, v := call.Argument(0).String(), call.Argument(1)
		if replacer != nil {
			v = b.must(replacer(call.This, call.Arguments...))
		}
		object, isObject := v.(*goja.Object)
		if strict && (goja.IsNaN(v) || goja.IsInfinity(v) || isObject && isCollection(object)) {
			panic(b.vm.NewTypeError("the result has %s at %q, which JSON can't hold", v, field))
		}
		// A value that holds one string many times is small until it is written.
		if text, ok := b.checkSize(v).(goja.String); ok {
			written += text.Length()
		}
		written++
		b.bound(float64(written), maxText, "characters")
		if text := b.digits(call.This, field, v); text != "" {
			return b.invoke(b.rawJSON, b.vm.ToValue(text))
		}
		if order := b.orders[object]; order != nil {
			view := b.vm.NewDynamicObject(ordered{object, order})
			v, b.shown[view] = view, object
		}
		if isObject {
			depths[v] = depths[call.This] + 1
			if depths[v] > value.MaxDepth {
				panic(b.vm.NewTypeError("the value can't be written: %v", value.ErrTooDeep))
			}
		}
		return v
	}), indent)
}

func isCollection(object *goja.Object) bool {
	tag := object.GetSymbol(goja.SymToStringTag)
	return tag != nil && slices.Contains([]string{"Map", "Set", "Promise"}, tag.String())
}

// digits returns how a number must be written, or "" to leave that to JavaScript.
func (b *bridge) digits(this goja.Value, field string, v goja.Value) string {
	if object, ok := v.(*goja.Object); ok {
		return b.exact[object]
	}
	if goja.IsBigInt(v) {
		return v.String()
	}
	if !goja.IsNumber(v) {
		return ""
	}
	holder, _ := this.(*goja.Object)
	holder, f := cmp.Or(b.shown[holder], holder), v.ToFloat()
	for _, key := range []spelled{{holder, field, f}, {nil, field, f}, {nil, anyField, f}} {
		if text, known := b.spellings[key]; known {
			return text
		}
	}
	return ""
}

// ordered shows an object with the fields that it came with first, in their order. It is only read.
type ordered struct {
	object *goja.Object
	order  []string
}

func (o ordered) Get(key string) goja.Value   { return o.object.Get(key) }
func (o ordered) Has(key string) bool         { return o.object.Get(key) != nil }
func (o ordered) Set(string, goja.Value) bool { return false }
func (o ordered) Delete(string) bool          { return false }

// Keys may list a field that has been deleted, which is undefined and so isn't written.
func (o ordered) Keys() []string {
	keys := value.NewObject()
	for _, key := range slices.Concat(o.order, o.object.Keys()) {
		keys.Set(key, nil)
	}
	return keys.Keys()
}
