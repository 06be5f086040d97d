package starter_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/starter"
)

func TestTheStarterIsSmall(t *testing.T) {
	require.LessOrEqual(t, reflect.TypeFor[*starter.Starter]().NumMethod(), 20)
}

// A program can't import an internal package, so each such type that it meets needs an alias here.
func TestAProgramCanNameEveryTypeThatItMeets(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "types.go", nil, 0)
	require.NoError(t, err)
	aliased := map[string]bool{}
	for node := range ast.Preorder(file) {
		if alias, ok := node.(*ast.TypeSpec); ok {
			aliased[types.ExprString(alias.Type)] = true
		}
	}
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		own := strings.HasPrefix(typ.PkgPath(), "github.com/undercover/undercover/")
		if seen[typ] || typ.PkgPath() != "" && !own {
			return
		}
		seen[typ] = true
		if strings.Contains(typ.PkgPath(), "/internal/") {
			assert.True(t, aliased[typ.String()], "%s has no alias", typ)
		}
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(typ.Elem())
		case reflect.Func:
			for _, part := range slices.Concat(slices.Collect(typ.Ins()), slices.Collect(typ.Outs())) {
				visit(part)
			}
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() {
					visit(field.Type)
				}
			}
		default:
		}
	}
	visit(reflect.TypeOf(starter.New))
	for method := range reflect.TypeFor[*starter.Starter]().Methods() {
		visit(method.Type)
	}
}
