package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/suggest"
)

// A typo can turn a secret into a key, or run it into the value above. So where secrets are written,
// a problem quotes only text that has the shape of what was expected. Its line and column say the rest.

var (
	// runTogether matches a key and its value that lack the space or the colon between them.
	runTogether = regexp.MustCompile(`^([\w-]+)([:=]|\s)\s*\S`)
	plainScalar = regexp.MustCompile(`^([\d.-]{1,9} ?[A-Za-z]{0,7}|[A-Za-z]{1,5})$`)
)

// shownKey returns a key as a problem may quote it. known lists those that were expected, if any.
func (d *decoder) shownKey(entry pair, known []string) string {
	key := entry.key.Value
	_, near := suggest.Nearest(key, known)
	switch match, valueless := runTogether.FindStringSubmatch(key), entry.value.Tag == "!!null"; {
	case match != nil && (valueless || d.withEnv) && (slices.Contains(known, match[1]) || IsCredential(match[1])):
		return match[1] + match[2] + hidden
	case d.withEnv && !near && (valueless || strings.ContainsAny(key, ":=")):
		return hidden
	}
	return key
}

func keyHint(key string, known []string) string {
	if match := runTogether.FindStringSubmatch(key); match != nil && slices.Contains(known, match[1]) {
		return " Put a colon and a space after `" + match[1] + "`."
	}
	return suggest.Hint(key, known)
}

// shownChoice returns a wrong choice as a problem may quote it.
func (d *decoder) shownChoice(text string, choices []string) string {
	if _, near := suggest.Nearest(text, choices); d.withEnv && !near {
		return hidden
	}
	return text
}

// shownScalar returns what should have been a number, a length of time or a boolean as a problem may quote it.
func (d *decoder) shownScalar(text string) string {
	if d.withEnv && !plainScalar.MatchString(text) {
		return hidden
	}
	return text
}
