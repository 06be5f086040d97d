package config

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"
)

// secret finds one text however JSON, XML or a URL has escaped it. Each encoder escapes other
// characters, and an answer is searched before it is decoded.
type secret struct {
	text string
	// anchor is the longest run of letters and digits, which no encoder changes. Most data lacks it,
	// and then the slower pattern isn't needed.
	anchor  string
	pattern func() *regexp.Regexp
}

func newSecret(text string) secret {
	s := secret{text: text, pattern: sync.OnceValue(func() *regexp.Regexp {
		var pattern strings.Builder
		for _, c := range text {
			pattern.WriteString(spellings(c))
		}
		return regexp.MustCompile(pattern.String())
	})}
	for run := range strings.FieldsFuncSeq(text, mayBeEscaped) {
		if len(run) > len(s.anchor) {
			s.anchor = run
		}
	}
	return s
}

func (s secret) hide(data string) string {
	if !strings.Contains(data, s.anchor) {
		return data
	}
	if s.anchor == s.text {
		return strings.ReplaceAll(data, s.text, hidden)
	}
	return s.pattern().ReplaceAllLiteralString(data, hidden)
}

func mayBeEscaped(c rune) bool {
	return (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
}

// namedEscapes are the spellings that don't follow from a character's number.
var namedEscapes = map[rune]string{
	'&': `&(?:amp;)+`, '<': `&(?:amp;)*lt;`, '>': `&(?:amp;)*gt;`, '"': `&(?:amp;)*quot;|\\+"`, '\'': `&(?:amp;)*apos;|\\+'`,
	'/': `\\+/`, '\\': `\\\\\\\\|\\\\`, '\n': `\\+n`, '\r': `\\+r`, '\t': `\\+t`, ' ': `\+`,
}

// spellings is a pattern for a character as itself, escaped, or escaped again as in a document inside another.
func spellings(c rune) string {
	if !mayBeEscaped(c) {
		return string(c)
	}
	var inJSON, inURL string
	for _, unit := range utf16.AppendRune(nil, c) {
		inJSON += fmt.Sprintf(`\\+u%04x`, unit)
	}
	for _, b := range []byte(string(c)) {
		inURL += fmt.Sprintf(`%%(?:25)*%02x`, b)
	}
	// The character itself comes last, as it may be the start of an escape.
	forms := fmt.Sprintf(`(?i:%s|%s|&(?:amp;)*#(?:0*%d|x0*%[3]x);)`, inJSON, inURL, c)
	if named, ok := namedEscapes[c]; ok {
		forms += "|" + named
	}
	return "(?:" + forms + "|" + regexp.QuoteMeta(string(c)) + ")"
}
