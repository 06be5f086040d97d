package script

import (
	"fmt"
	"reflect"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// A joined string and an array with holes take no memory until they are read. Then they take all of
// it at once, and Go ends a process that can't get it. So their length is checked where they are made.
const (
	maxText  = 1 << 25
	maxItems = 1 << 23

	// sizeCheck is a global that no script can name.
	sizeCheck = "size check"
)

// checkSizes puts a call of sizeCheck around each expression in a syntax tree that makes such a
// value, or spreads one.
func checkSizes(node reflect.Value) {
	switch node.Kind() {
	case reflect.Pointer:
		checkSizes(node.Elem())
	case reflect.Slice:
		for i := range node.Len() {
			checkSizes(node.Index(i))
		}
	case reflect.Struct:
		for field, part := range node.Fields() {
			// A DeclarationList repeats nodes that are elsewhere in the tree.
			if field.IsExported() && field.Name != "DeclarationList" {
				checkSizes(part)
			}
		}
	case reflect.Interface:
		checkSizes(node.Elem())
		if spread, ok := node.Interface().(*ast.SpreadElement); ok {
			spread.Expression = checked(spread.Expression)
		} else if e, ok := node.Interface().(ast.Expression); ok && mayBeLong(e) {
			node.Set(reflect.ValueOf(checked(e)))
		}
	}
}

func checked(e ast.Expression) ast.Expression {
	return &ast.CallExpression{
		Callee: &ast.Identifier{Name: sizeCheck, Idx: e.Idx0()}, ArgumentList: []ast.Expression{e},
		LeftParenthesis: e.Idx0(), RightParenthesis: e.Idx1() - 1,
	}
}

func mayBeLong(e ast.Expression) bool {
	isArray := func(callee ast.Expression) bool {
		identifier, ok := callee.(*ast.Identifier)
		return ok && identifier.Name == "Array"
	}
	switch e := e.(type) {
	case *ast.BinaryExpression:
		return e.Operator == token.PLUS
	case *ast.AssignExpression:
		return e.Operator == token.PLUS
	case *ast.TemplateLiteral:
		return e.Tag == nil
	case *ast.NewExpression:
		return isArray(e.Callee)
	case *ast.CallExpression:
		return isArray(e.Callee)
	}
	return false
}

// checkSize returns a value as it is, unless it is too long.
func (b *bridge) checkSize(v goja.Value) goja.Value {
	switch v := v.(type) {
	case goja.String:
		b.bound(float64(v.Length()), maxText, "characters")
	case *goja.Object:
		if v.ClassName() == "Array" {
			b.bound(v.Get("length").ToFloat(), maxItems, "items")
		}
	}
	return v
}

func (b *bridge) bound(size, most float64, unit string) {
	if size > most {
		panic(b.construct("RangeError", fmt.Sprintf("a script can't make %.0f %s at once; the most is %.0f", size, unit, most)))
	}
}

// defineSizeChecks gives the runtime sizeCheck, and returns the checks of a count that prelude.js takes.
func (b *bridge) defineSizeChecks() (characters, items goja.Value) {
	check := b.vm.ToValue(func(call goja.FunctionCall) goja.Value { return b.checkSize(call.Argument(0)) })
	b.must(nil, b.vm.GlobalObject().DefineDataProperty(sizeCheck, check, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	counter := func(most float64, unit string) goja.Value {
		return b.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			b.bound(call.Argument(0).ToFloat(), most, unit)
			return goja.Undefined()
		})
	}
	return counter(maxText, "characters"), counter(maxItems, "items")
}
