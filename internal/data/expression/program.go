package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/undercover/undercover/internal/data/value"
)

// program is one compiled expression.
type program struct {
	code     string
	refs     []Ref
	compiled *vm.Program
	// readsClock is set if it may give another value later.
	readsClock bool
}

func compileProgram(code string) (*program, error) {
	p := &program{code: code}
	if code == "" {
		return nil, errors.New("${ } is empty; write $${ for a literal ${")
	}
	tree, err := parser.Parse(code)
	if err != nil {
		return nil, p.explain(err)
	}
	p.refs = references(&tree.Node)
	p.readsClock = ast.Find(tree.Node, func(node ast.Node) bool {
		builtin, isBuiltin := node.(*ast.BuiltinNode)
		return isBuiltin && builtin.Name == "now"
	}) != nil
	// The optimizer would fold 0.1 + 0.2 in floating point.
	options := append([]expr.Option{expr.Patch(patcher{[]rune(code)}), expr.Optimize(false)}, functions()...)
	p.compiled, err = expr.Compile(code, options...)
	if err != nil {
		return nil, p.explain(err)
	}
	return p, nil
}

func (p *program) run(scope Scope) (any, error) {
	env := make(map[string]any, len(p.refs))
	for _, ref := range p.refs {
		env[ref.Name] = scope(ref.Name)
	}
	result, err := expr.Run(p.compiled, env)
	if err == nil {
		result, err = value.From(result)
	}
	if err != nil {
		return nil, p.explain(err)
	}
	return result, nil
}

var (
	indexOfNil   = regexp.MustCompile(`^cannot fetch (-?\d+) from <nil>$`)
	fetchFromNil = regexp.MustCompile(`^cannot fetch (.*) from <nil>$`)
	goTypes      = strings.NewReplacer("reflect: call of reflect.Value.Len on zero Value", "a list is needed, not null; write ?? [] if it may be missing",
		"interface conversion: interface {} is nil, not bool", "true or false is needed, not null; write ?? false if it may be missing",
		"<nil>", "null", "*value.Object", "object", "map[string]interface {}", "object",
		"[]interface {}", "list", "value.Number", "number", "float64", "number", "interface conversion: interface {} is", "the value is")
)

// explain words a failure in the config's terms rather than Go's.
func (p *program) explain(err error) error {
	message := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		message = located.Message
	}
	message = indexOfNil.ReplaceAllString(message, "can't read item $1 of null; write ?.[$1] if that may be missing")
	message = fetchFromNil.ReplaceAllString(message, "can't read $1 of null; write ?.$1 if that may be missing")
	return fmt.Errorf("${ %s }: %s", p.code, goTypes.Replace(message))
}

// references lists the names that an expression takes from its scope.
func references(root *ast.Node) []Ref {
	declared := []string{"null"}
	var identifiers []*ast.IdentifierNode
	members := map[ast.Node]*ast.MemberNode{}
	ast.Walk(root, visitor(func(node ast.Node) {
		switch node := node.(type) {
		case *ast.VariableDeclaratorNode:
			declared = append(declared, node.Name)
		case *ast.IdentifierNode:
			identifiers = append(identifiers, node)
		case *ast.MemberNode:
			members[node.Node] = node
		}
	}))
	fieldOf := func(node ast.Node) (name string, member ast.Node) {
		if members[node] != nil {
			if property, ok := members[node].Property.(*ast.StringNode); ok {
				return property.Value, members[node]
			}
		}
		return "", nil
	}
	var refs []Ref
	for _, identifier := range identifiers {
		if !slices.Contains(declared, identifier.Value) {
			field, member := fieldOf(identifier)
			subfield, _ := fieldOf(member)
			refs = append(refs, Ref{identifier.Value, field, subfield})
		}
	}
	return refs
}

type visitor func(ast.Node)

func (v visitor) Visit(node *ast.Node) { v(*node) }
