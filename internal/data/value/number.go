package value

import (
	"cmp"
	"math"
	"regexp"
	"strconv"

	"github.com/shopspring/decimal"
)

// Number is a JSON number that neither int nor float64 would write back the same, such as 19.990.
type Number string

// MaxDigits bounds the length and the exponent of numbers that arithmetic takes. Without it,
// 1e999999999 + 1 would need a gigabyte.
const MaxDigits = 1000

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// ParseNumber reads text that is a number as JSON writes them. "007" is not one.
func ParseNumber(text string) (any, bool) {
	if !jsonNumber.MatchString(text) {
		return nil, false
	}
	return number(text), true
}

func number(text string) any {
	if n, err := strconv.Atoi(text); err == nil && text != "-0" {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && f != math.Trunc(f) && formatFloat(f) == text {
		return f
	}
	return Number(text)
}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// Decimal returns a number exactly. It reports false for anything else.
func Decimal(v any) (decimal.Decimal, bool) {
	switch v := v.(type) {
	case int:
		return decimal.NewFromInt(int64(v)), true
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return decimal.NewFromFloat(v), true
		}
	case Number:
		if len(v) <= MaxDigits {
			d, err := decimal.NewFromString(string(v))
			return d, err == nil && max(d.Exponent(), -d.Exponent()) <= MaxDigits
		}
	}
	return decimal.Decimal{}, false
}

// FromDecimal returns the value for an exact number.
func FromDecimal(d decimal.Decimal) any { return number(d.String()) }

// CompareNumbers orders two numbers exactly. It reports false unless both are numbers.
func CompareNumbers(a, b any) (int, bool) {
	if a, ok := a.(int); ok {
		if b, ok := b.(int); ok {
			return cmp.Compare(a, b), true
		}
	}
	x, ok := Decimal(a)
	if !ok {
		return 0, false
	}
	y, ok := Decimal(b)
	if !ok {
		return 0, false
	}
	return x.Cmp(y), true
}
