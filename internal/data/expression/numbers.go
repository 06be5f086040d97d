package expression

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/expr-lang/expr/vm/runtime"
	"github.com/shopspring/decimal"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// quotientDigits is how many decimal places a division keeps, beyond those of what it divides.
const quotientDigits = 16

var add = arithmetic(decimal.Decimal.Add, runtime.Add)

func decimals(args []any) (a, b decimal.Decimal, ok bool) {
	a, ok = value.Decimal(args[0])
	if ok {
		b, ok = value.Decimal(args[1])
	}
	return a, b, ok
}

// arithmetic computes exactly on numbers, and as expr-lang does on text, times and durations.
func arithmetic(exact func(a, b decimal.Decimal) decimal.Decimal, other func(a, b any) any) function {
	return func(args ...any) (any, error) {
		if a, b, ok := decimals(args); ok {
			return value.FromDecimal(exact(a, b)), nil
		}
		if err := tooLong(args); err != nil {
			return nil, err
		}
		return other(args[0], args[1]), nil
	}
}

// tooLong returns an error if one of the values is a number that arithmetic doesn't take.
func tooLong(args []any) error {
	for _, arg := range args {
		if number, ok := arg.(value.Number); ok {
			if _, fits := value.Decimal(number); !fits {
				return fmt.Errorf("a number has more than %d digits", value.MaxDigits)
			}
		}
	}
	return nil
}

func division(exact func(a, b decimal.Decimal) decimal.Decimal) function {
	return func(args ...any) (any, error) {
		a, b, ok := decimals(args)
		if !ok {
			return nil, cmp.Or(tooLong(args), fmt.Errorf("can't divide %s by %s", value.Kind(args[0]), value.Kind(args[1])))
		}
		if b.IsZero() {
			return nil, errors.New("division by zero")
		}
		return value.FromDecimal(exact(a, b)), nil
	}
}

func quotient(a, b decimal.Decimal) decimal.Decimal {
	return a.DivRound(b, quotientDigits+max(0, -a.Exponent()))
}

func compare(a, b any) int {
	if order, ok := value.CompareNumbers(a, b); ok {
		return order
	}
	switch {
	case runtime.Less(a, b):
		return -1
	case runtime.Less(b, a):
		return 1
	}
	return 0
}

func comparison(holds func(order int) bool) function {
	return func(args ...any) (any, error) {
		_, _, numbers := decimals(args)
		a, b := value.Kind(args[0]), value.Kind(args[1])
		if !numbers && (a != b || args[0] == nil) {
			return nil, fmt.Errorf("can't compare %s with %s; ?? gives a missing value a default, and a declared input type reads text as a number", a, b)
		}
		return holds(compare(args[0], args[1])), nil
	}
}

func rounding(name string, exact func(decimal.Decimal) decimal.Decimal) function {
	return func(args ...any) (any, error) {
		if len(args) == 1 {
			if d, ok := value.Decimal(args[0]); ok {
				return value.FromDecimal(exact(d)), nil
			}
		}
		return stock(name, args...)
	}
}

// round takes the number of decimal places as an optional second argument, and writes them all.
func round(args ...any) (any, error) {
	if len(args) != 2 {
		return rounding("round", func(d decimal.Decimal) decimal.Decimal { return d.Round(0) })(args...)
	}
	d, ok := value.Decimal(args[0])
	if !ok {
		return nil, fmt.Errorf("can't round %s", value.Kind(args[0]))
	}
	rounded, _ := value.ParseNumber(d.StringFixed(int32(min(max(runtime.ToInt(args[1]), -100), 100))))
	return rounded, nil
}

var mean = ofList(func(list []any) (any, error) {
	total, err := sum(list)
	if err != nil || len(list) == 0 {
		return nil, err
	}
	return division(quotient)(total, len(list))
})

// duration reads a length of time as the rest of a config does, or as Go does, which allows a minus.
func duration(v any) (any, error) {
	var length job.Duration
	if length.UnmarshalText([]byte(value.Text(v))) == nil {
		return length.Std(), nil
	}
	return time.ParseDuration(value.Text(v))
}

var sum = ofList(func(list []any) (total any, err error) {
	total = 0
	for _, item := range list {
		total, err = add(total, item)
		if err != nil {
			return nil, err
		}
	}
	return total, nil
})

// extreme picks from its arguments, and from the items of those that are lists.
func extreme(pick func([]any, func(a, b any) int) any) function {
	return func(args ...any) (any, error) {
		var items []any
		for _, arg := range args {
			if list, ok := asList(arg); ok {
				items = append(items, list...)
			} else {
				items = append(items, arg)
			}
		}
		if len(items) == 0 {
			return nil, nil
		}
		return pick(items, compare), nil
	}
}

// approximately gives exact numbers, also in a list, as floats.
func approximately(v any) any {
	switch v := v.(type) {
	case value.Number:
		f, _ := strconv.ParseFloat(string(v), 64) // out of range gives an infinity
		return f
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = approximately(item)
		}
		return list
	}
	return v
}
