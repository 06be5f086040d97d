package records

import (
	"errors"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/undercover/undercover/internal/data/value"
)

var (
	errNoNumber  = errors.New("isn't a number")
	errAmbiguous = errors.New("is ambiguous, as its mark may stand before decimals or between thousands; " +
		"set `decimal: \".\"` or `decimal: \",\"` under `from`")

	// eitherWay matches a number whose one mark could be of either kind.
	eitherWay = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)
	// written splits a number without its sign into what has marks and its exponent.
	written = regexp.MustCompile(`^([\d.,' ’]*\d[.,]?)([eE][-+]?\d+)?$`)
	// grouped allows groups of two before the last, as in India.
	grouped = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(_\d{2,3})*_\d{3})$`)
	// shortened matches what a spreadsheet makes of a long id.
	shortened = regexp.MustCompile(`^\d\.\d{1,5}E\+(1[1-9]|[2-9]\d)$`)
)

func (n Notation) number(c Cell, t Type) (_ Cell, err error) {
	text := c.Text
	plain, fraction := PlainNumber(text)
	if c.Kind != Number && (!plain || fraction && (n.Decimal == "," || n.Doubtful)) {
		text, err = n.normalize(text)
		if err != nil {
			return c, err
		}
	}
	if t == Decimal || !strings.ContainsAny(text, ".eE") {
		return Cell{Number, text}, nil
	}
	d, ok := value.Decimal(value.Number(text))
	switch {
	case c.Kind != Number && shortened.MatchString(text):
		return c, errors.New("has lost digits, as when a spreadsheet shortens a long number; format that column as text and save again")
	case ok && d.IsInteger():
		return Cell{Number, d.String()}, nil
	case eitherWay.MatchString(c.Text) && c.Kind != Number && n.Decimal == "":
		return c, errors.New("isn't a whole number; if its point stands between thousands, set `decimal: \",\"` under `from`")
	}
	return c, errors.New("isn't a whole number")
}

// PlainNumber reports whether text is a JSON number without an exponent, and whether it has a fraction.
func PlainNumber(text string) (plain, fraction bool) {
	whole, decimals, fraction := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return digits(whole) && (whole[0] != '0' || len(whole) == 1) && (!fraction || digits(decimals)), fraction
}

func digits(text string) bool {
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return false
		}
	}
	return text != ""
}

// normalize writes a number as JSON does, with the digits that it has.
func (n Notation) normalize(text string) (string, error) {
	sign, text := cutSign(norm.NFKC.String(text))
	parts := written.FindStringSubmatch(text)
	if parts == nil {
		return "", errNoNumber
	}
	mark, err := n.decimalMark(text)
	if err != nil {
		return "", err
	}
	whole, decimals, _ := strings.Cut(parts[1], mark)
	whole = groupMarks.Replace(whole)
	if !grouped.MatchString(whole) || decimals != "" && !digits(decimals) {
		if n.Decimal != "" {
			return "", errors.New("isn't a number with `decimal: \"" + mark + "\"`")
		}
		return "", errNoNumber
	}
	whole = strings.TrimLeft(strings.ReplaceAll(whole, "_", ""), "0")
	if whole == "" {
		whole = "0"
	}
	return sign + strings.TrimSuffix(whole+"."+decimals, ".") + parts[2], nil
}

var groupMarks = strings.NewReplacer(".", "_", ",", "_", " ", "_", "'", "_", "’", "_")

// cutSign also knows the minus signs of typographers and accountants.
func cutSign(text string) (sign, rest string) {
	for _, around := range [][2]string{{"-", ""}, {"−", ""}, {"", "-"}, {"(", ")"}} {
		if strings.HasPrefix(text, around[0]) && strings.HasSuffix(text, around[1]) {
			return "-", text[len(around[0]) : len(text)-len(around[1])]
		}
	}
	return "", strings.TrimPrefix(text, "+")
}

var otherMark = map[string]string{".": ",", ",": "."}

// decimalMark returns the mark that stands before the decimals of text, or would if it had any.
func (n Notation) decimalMark(text string) (string, error) {
	last := strings.LastIndexAny(text, ".,")
	switch {
	case n.Decimal != "":
		return n.Decimal, nil
	case last < 0:
		return ".", nil
	case eitherWay.MatchString(text) && (text[last] == ',' || n.Doubtful):
		return "", errAmbiguous
	}
	mark := text[last : last+1]
	if strings.Count(text, mark) > 1 {
		return otherMark[mark], nil // only groups repeat
	}
	return mark, nil
}
