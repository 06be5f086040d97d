package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// Use is what a statement does with a value.
type Use int

// The uses.
const (
	Computed Use = iota // anything but the others
	Stored              // written to a column
	Matched             // tested for being equal to something
	Ranged              // tested for being before or after something
	Timed               // taken for a time, as by date_add
)

// Place is where a value stands. PostgreSQL tells the type that each place calls for; for the
// other databases, this is all there is to go by.
type Place struct {
	Use Use
	// Column is the one that the value is stored in or compared with, if the statement names it.
	Column string
	// Position counts the table's columns from 1, for an insert that names none.
	Position int
}

// Reading is a statement in tokens, with a mark for each of its values.
type Reading struct {
	// words are in lower case, with ' for a string or a quoted name; written has them as they were.
	words, written []string
	values         []int
}

const valueMark, numberMark = "\x00", "\x01"

var lexeme = regexp.MustCompile(`<=>|<>|[!<>=]=|<<|>>|\|\||'+|[\pL\w$]+|\S`)

// Read reads a statement from the text around its values, and from which of those are numbers.
func (d Dialect) Read(literals []string, isNumber func(value int) bool) *Reading {
	text := literals[0]
	for i, literal := range literals[1:] {
		if isNumber(i) {
			text += numberMark + literal
		} else {
			text += valueMark + literal
		}
	}
	r, code := &Reading{}, d.Code(text)
	for i, at := range lexeme.FindAllStringIndex(code, -1) {
		word := strings.ToLower(code[at[0]:at[1]])
		if word[0] == '\'' {
			word = "'"
		} else if word == valueMark || word == numberMark {
			r.values = append(r.values, i)
		}
		r.words, r.written = append(r.words, word), append(r.written, text[at[0]:at[1]])
	}
	return r
}

// Place returns where a value stands.
func (r *Reading) Place(value int) Place {
	if value >= len(r.values) {
		return Place{} // the connector has become a database that quotes otherwise
	}
	return r.place(r.values[value], r.values[value])
}

// Tables lists the statement's tables as they are written, the one that it changes first.
func (r *Reading) Tables() (tables []string) {
	for i := range r.words {
		if !r.is(i, "into", "update", "from", "join") || r.name(i+1) == "" {
			continue
		}
		if r.is(i+2, ".") && r.name(i+3) != "" {
			tables = append(tables, strings.Join(r.written[i+1:i+4], ""))
		} else {
			tables = append(tables, r.written[i+1])
		}
	}
	return tables
}

var (
	arithmetic  = []string{"+", "-", "*", "/", "%", "div", "mod", "&", "|", "^", "<<", ">>", "||"}
	comparisons = map[string]Use{
		"=": Matched, "==": Matched, "<=>": Matched, "<>": Matched, "!=": Matched, "like": Matched, "in": Matched,
		"<": Ranged, "<=": Ranged, ">": Ranged, ">=": Ranged, "between": Ranged,
	}
	clauses = []string{"select", "from", "where", "on", "having", "set", "update", "values", "value", "order", "group", "returning"}
	// beforeBrackets are the words that a bracket can follow without making them a function.
	beforeBrackets = append([]string{"and", "or", "not", "when", "then", "else", "like", "between", "row"}, clauses...)
	timeFunction   = regexp.MustCompile(`^(adddate|subdate|(add|sub)?time|date(diff|_add|_sub|_format)?|time(stamp)?(diff|add)?|unix_timestamp|` +
		`to_(days|seconds)|last_day|year|quarter|month|week|day|hour|minute|second)$`)
)

// place returns where the expression from one token to another stands.
func (r *Reading) place(from, to int) Place {
	left, right := from-1, to+1
	if r.is(right, "not") {
		right++
	}
	open, index := r.enclosing(from)
	switch {
	case r.is(right, "+", "-") && r.is(right+1, "interval"), r.is(right, "as") && r.is(right+1, "datetime", "date"):
		return Place{Use: Timed}
	case r.is(left, arithmetic...) || r.is(right, arithmetic...):
		return Place{}
	case r.is(left, "=") && r.assigns(left):
		return Place{Use: Stored, Column: r.name(left - 1)}
	case comparisons[r.word(left)] != Computed:
		return r.comparedAt(left)
	case r.is(left, "and") && r.is(r.previous(left, "between", "and", "or"), "between"):
		return r.comparedAt(r.previous(left, "between"))
	case comparisons[r.word(right)] != Computed:
		return r.comparedBefore(right)
	case r.is(left, "case", "when"):
		return Place{Use: Matched}
	case open >= 0 && r.is(left, "then", "else"):
		return r.place(open, r.closing(open))
	case open < 0 && r.is(r.previous(from, clauses...), "select") && r.is(0, "insert", "replace") && r.is(left, "select", ","):
		return r.inserted(r.commas(r.previous(from, "select"), from))
	case open >= 0 && r.is(left, "(", ",") && r.is(to+1, ")", ","):
		return r.placeInBrackets(open, index)
	}
	return Place{}
}

// placeInBrackets returns where an item stands that is alone between brackets or commas.
func (r *Reading) placeInBrackets(open, index int) Place {
	switch outer, _ := r.enclosing(open); {
	case outer < 0 && r.is(r.previous(open, clauses...), "values", "value") && r.is(open-1, "values", "value", ","):
		return r.inserted(index)
	case r.is(open-1, "nullif", "field"):
		return Place{Use: Matched}
	case r.is(open-1, "if", "iif", "ifnull", "coalesce"):
		return r.place(open-1, r.closing(open))
	case timeFunction.MatchString(r.word(open - 1)):
		return Place{Use: Timed}
	case r.name(open-1) == "" || r.is(open-1, "in") || r.is(open-1, beforeBrackets...):
		return r.place(open, r.closing(open))
	}
	return Place{}
}

// comparedAt is the place of what follows an operator.
func (r *Reading) comparedAt(operator int) Place {
	last := operator - 1
	if r.is(last, "not") {
		last--
	}
	place := Place{Use: comparisons[r.word(operator)]}
	if !r.is(r.nameStart(last)-1, arithmetic...) {
		place.Column = r.name(last)
	}
	return place
}

// comparedBefore is the place of what comes before an operator. Of two numbers, one must stay a number.
func (r *Reading) comparedBefore(operator int) Place {
	next := operator + 1
	for r.is(next, "(") || r.is(next+1, ".") || r.is(next, ".") {
		next++
	}
	if r.is(next, numberMark) {
		return Place{}
	}
	place := Place{Use: comparisons[r.word(operator)]}
	if !r.is(next+1, "(") && !r.is(next+1, arithmetic...) {
		place.Column = r.name(next)
	}
	return place
}

// assigns reports whether an = gives a column its value.
func (r *Reading) assigns(equals int) bool {
	return r.is(r.nameStart(equals-1)-1, "set", "update", ",") && r.is(r.previous(equals, clauses...), "set", "update")
}

// inserted is the place of an item of a new row.
func (r *Reading) inserted(index int) Place {
	open := slices.Index(r.words, "(")
	if open < 0 || r.previous(open, "values", "value", "select") >= 0 {
		return Place{Use: Stored, Position: index + 1}
	}
	return Place{Use: Stored, Column: r.name(open + 1 + 2*index)}
}
