package recordfile

import (
	"regexp"

	"github.com/undercover/undercover/internal/data/records"
)

// formula reports whether a spreadsheet would run text, or would once an apostrophe is taken off it.
func formula(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '=', '+', '-', '@', '\t', '\r':
			return true
		case '\'', ' ':
		default:
			return false
		}
	}
	return false
}

// phoneNumber matches one in international form. It has nothing that a spreadsheet could call.
var phoneNumber = regexp.MustCompile(`^\+\d[\d ().-]{6,}$`)

// guard puts an apostrophe before a formula, so that a spreadsheet shows it as text.
func guard(text string) string {
	if !formula(text) {
		return text
	}
	if plain, _ := records.PlainNumber(text); plain || phoneNumber.MatchString(text) {
		return text
	}
	return "'" + text
}

// unguard takes off the apostrophe that an export puts before a formula.
func unguard(text string) string {
	if text != "" && text[0] == '\'' && formula(text) {
		return text[1:]
	}
	return text
}
