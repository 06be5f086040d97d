package sqltext

import (
	"slices"
	"strings"
	"unicode"
)

// word returns a token, or "" past either end.
func (r *Reading) word(i int) string {
	if i < 0 || i >= len(r.words) {
		return ""
	}
	return r.words[i]
}

func (r *Reading) is(i int, words ...string) bool { return slices.Contains(words, r.word(i)) }

// name returns the name that a token is, without its quotes, or "".
func (r *Reading) name(i int) string {
	word := r.word(i)
	if strings.IndexFunc(word, func(c rune) bool { return unicode.IsLetter(c) || c == '_' }) == 0 || word == "'" && r.written[i][0] != '\'' {
		return strings.Trim(r.written[i], "`\"[]")
	}
	return ""
}

// nameStart returns the first token of a name such as t.price, given its last.
func (r *Reading) nameStart(last int) int {
	for r.is(last-1, ".") {
		last -= 2
	}
	return last
}

// nesting is 1 for a token that opens brackets, as case does too, and -1 for one that closes them.
func (r *Reading) nesting(i int) int {
	switch r.word(i) {
	case "(", "case":
		return 1
	case ")", "end":
		return -1
	}
	return 0
}

// previous returns the nearest of some words before a token and within the same brackets, or -1.
func (r *Reading) previous(token int, words ...string) int {
	for i, depth := token-1, 0; i >= 0 && depth <= 0; i-- {
		if depth == 0 && r.is(i, words...) {
			return i
		}
		depth += r.nesting(i)
	}
	return -1
}

// enclosing returns the bracket that a token is within, or -1, and how many commas lie between.
func (r *Reading) enclosing(token int) (open, index int) {
	open = r.previous(token, "(", "case")
	return open, r.commas(open, token)
}

// commas counts those between two tokens that are within the same brackets as the second.
func (r *Reading) commas(from, to int) (count int) {
	for i := r.previous(to, ","); i > from; i = r.previous(i, ",") {
		count++
	}
	return count
}

// closing returns the bracket that closes another, or the last token.
func (r *Reading) closing(open int) int {
	depth := 0
	for i := max(open, 0); i < len(r.words); i++ {
		depth += r.nesting(i)
		if depth == 0 {
			return i
		}
	}
	return len(r.words) - 1
}
