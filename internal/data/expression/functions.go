package expression

import (
	"fmt"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"
	"github.com/shopspring/decimal"

	"github.com/undercover/undercover/internal/data/value"
)

type function = func(args ...any) (any, error)

// helpers are the operators and built-in functions that replace expr-lang's own, and the
// conversions that the patcher puts in front of the others.
var helpers = map[string]function{
	"fields":      unary(fields),
	"approximate": unary(approximately),
	"same":        unary(func(v any) any { return v }),
	"object":      object,
	"index":       index,

	"+":  add,
	"-":  arithmetic(decimal.Decimal.Sub, runtime.Subtract),
	"*":  arithmetic(decimal.Decimal.Mul, runtime.Multiply),
	"/":  division(quotient),
	"%":  division(decimal.Decimal.Mod),
	"<":  comparison(func(order int) bool { return order < 0 }),
	"<=": comparison(func(order int) bool { return order <= 0 }),
	">":  comparison(func(order int) bool { return order > 0 }),
	">=": comparison(func(order int) bool { return order >= 0 }),
	"==": func(args ...any) (any, error) { return equal(args[0], args[1]), nil },
	"!=": func(args ...any) (any, error) { return !equal(args[0], args[1]), nil },
	"in": func(args ...any) (any, error) { return contains(args[1], args[0]), nil },

	"abs":   rounding("abs", decimal.Decimal.Abs),
	"ceil":  rounding("ceil", decimal.Decimal.Ceil),
	"floor": rounding("floor", decimal.Decimal.Floor),
	"int":   rounding("int", func(d decimal.Decimal) decimal.Decimal { return d.Truncate(0) }),
	"round": round,
	"mean":  mean,
	"sum":   sum,
	"min":   extreme(slices.MinFunc[[]any]),
	"max":   extreme(slices.MaxFunc[[]any]),

	"sort":    sort,
	"sortBy":  sortBy,
	"groupBy": groupBy,

	"keys":       eachField(func(key string, _ any) any { return key }),
	"values":     eachField(func(_ string, v any) any { return v }),
	"toPairs":    eachField(func(key string, v any) any { return []any{key, v} }),
	"fromPairs":  fromPairs,
	"merge":      merge,
	"duration":   ofValue(duration),
	"type":       unary(typeName),
	"string":     ofValue(func(v any) (any, error) { return value.Text(v), nil }),
	"toJSON":     ofValue(func(v any) (any, error) { return string(value.JSON(v)), nil }),
	"fromJSON":   ofValue(func(v any) (any, error) { return value.ParseJSON([]byte(value.Text(v))) }),
	"toBase64":   ofValue(toBase64),
	"fromBase64": ofValue(fromBase64),
	"join":       join,
	"uniq":       ofList(uniq),
}

var functions = sync.OnceValue(func() (options []expr.Option) {
	for name, helper := range helpers {
		options = append(options, expr.Function(helperName(name), withPointers(helper)))
	}
	return options
})

// withPointers undoes what expr-lang does to an object in ?? and elsewhere: it follows the pointer.
func withPointers(helper function) function {
	return func(args ...any) (any, error) {
		for i, arg := range args {
			if o, ok := arg.(value.Object); ok {
				args[i] = &o
			}
		}
		return helper(args...)
	}
}

// stock calls expr-lang's own version of a built-in function.
func stock(name string, args ...any) (any, error) {
	f := builtin.Builtins[builtin.Index[name]]
	if f.Fast != nil {
		return unary(f.Fast)(args...)
	}
	return f.Func(args...)
}

func unary(f func(any) any) function {
	return func(args ...any) (any, error) {
		if len(args) != 1 {
			return nil, notOneArgument(args)
		}
		return f(args[0]), nil
	}
}

func notOneArgument(args []any) error {
	return fmt.Errorf("the function takes one argument, not %d", len(args))
}

// ofValue makes a function of one argument, which it gets as a value.
func ofValue(f func(any) (any, error)) function {
	return func(args ...any) (any, error) {
		if len(args) != 1 {
			return nil, notOneArgument(args)
		}
		v, err := value.From(args[0])
		if err != nil {
			return nil, err
		}
		return f(v)
	}
}

func ofList(f func([]any) (any, error)) function {
	return ofValue(func(v any) (any, error) {
		list, ok := v.([]any)
		if !ok {
			return nil, fmt.Errorf("the function takes a list, not %s", value.Kind(v))
		}
		return f(list)
	})
}
