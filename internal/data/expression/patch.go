package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/undercover/undercover/internal/data/value"
)

// patcher rewrites an expression so that expr-lang, which knows Go's maps and floats, works on
// ordered objects and exact numbers. Each rewrite calls a helper from functions.go.
type patcher struct {
	code []rune
}

// approximate lists the built-in functions that compute in floating point.
var approximate = []string{"log2", "float", "median", "bitnot"}

func (p patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "null" {
			ast.Patch(node, &ast.NilNode{})
		}
	case *ast.FloatNode:
		if at := n.Location(); at.To <= len(p.code) {
			if exact, ok := value.ParseNumber(string(p.code[at.From:at.To])); ok {
				ast.Patch(node, call("same", &ast.ConstantNode{Value: exact}))
			}
		}
	case *ast.MemberNode:
		patchMember(node, n)
	case *ast.MapNode:
		var pairs []ast.Node
		for _, pair := range n.Pairs {
			pairs = append(pairs, pair.(*ast.PairNode).Key, pair.(*ast.PairNode).Value)
		}
		ast.Patch(node, call("object", pairs...))
	case *ast.UnaryNode:
		if n.Operator == "-" {
			ast.Patch(node, call("*", &ast.IntegerNode{Value: -1}, n.Node))
		}
	case *ast.BinaryNode:
		patchOperator(node, n)
	case *ast.BuiltinNode:
		patchBuiltin(node, n)
	}
}

func patchMember(node *ast.Node, n *ast.MemberNode) {
	_, named := n.Property.(*ast.StringNode)
	switch {
	case n.Method:
	case named || n.Optional:
		n.Node = call("fields", n.Node)
	default:
		ast.Patch(node, call("index", n.Node, n.Property))
	}
}

func patchOperator(node *ast.Node, n *ast.BinaryNode) {
	if _, ok := helpers[n.Operator]; ok {
		ast.Patch(node, call(n.Operator, n.Left, n.Right))
	} else if n.Operator == "**" || n.Operator == "^" {
		n.Left = call("approximate", n.Left)
		n.Right = call("approximate", n.Right)
	}
}

func patchBuiltin(node *ast.Node, n *ast.BuiltinNode) {
	_, replaced := helpers[n.Name]
	switch {
	case n.Name == "sum" && len(n.Arguments) == 2:
		ast.Patch(node, call("sum", &ast.BuiltinNode{Name: "map", Arguments: n.Arguments}))
	case n.Name == "sortBy" || n.Name == "groupBy":
		ast.Patch(node, call(n.Name, append([]ast.Node{withKeys(n.Arguments[0], n.Arguments[1])}, n.Arguments[2:]...)...))
	case replaced:
		ast.Patch(node, call(n.Name, n.Arguments...))
	case (n.Name == "len" || n.Name == "get") && len(n.Arguments) > 0:
		n.Arguments[0] = call("fields", n.Arguments[0])
	case slices.Contains(approximate, n.Name):
		for i, argument := range n.Arguments {
			n.Arguments[i] = call("approximate", argument)
		}
	}
}

// withKeys makes map(list, [#, key]): a helper can't call a predicate, so it gets each item with its key.
func withKeys(list, predicate ast.Node) ast.Node {
	if by, ok := predicate.(*ast.PredicateNode); ok {
		by.Node = &ast.ArrayNode{Nodes: []ast.Node{&ast.PointerNode{}, by.Node}}
	}
	return &ast.BuiltinNode{Name: "map", Arguments: []ast.Node{list, predicate}}
}

// helperName is a name that no expression can write, so that helpers never clash with users' names.
func helperName(name string) string { return "(" + name + ")" }

func call(helper string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: helperName(helper)}, Arguments: arguments}
}
