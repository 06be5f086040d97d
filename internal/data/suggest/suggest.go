// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// mostListed is how many names are worth listing when none is close.
const mostListed = 8

// Hint returns a sentence to append to a message about a wrong name, with its leading space:
// the nearest of the known names, else all of them if they are few, else nothing.
func Hint(wrong string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	best, _ := Nearest(wrong, known)
	switch {
	case best != "":
		return fmt.Sprintf(" Did you mean %q?", best)
	case len(known) > 0 && len(known) <= mostListed:
		return " Choose from: " + strings.Join(known, ", ") + "."
	}
	return ""
}

// Nearest returns the first of the known names that are closest to a wrong one, if any is close.
func Nearest(wrong string, known []string) (best string, found bool) {
	nearest := min(len(wrong)/3+2, 4)
	for _, name := range known {
		if abs(len(name)-len(wrong)) >= nearest {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name)); d < nearest {
			best, nearest = name, d
		}
	}
	return best, best != ""
}

func abs(n int) int { return max(n, -n) }
