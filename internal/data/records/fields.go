package records

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fields names a record's cells. Records with the same names share one, so that what is worked out
// for it holds for them all.
type Fields struct {
	Names []string
}

// Find returns the place of the field with a name, or -1. Unless one has exactly that name, case,
// spaces and punctuation don't matter. It fails if that leaves two.
func (f *Fields) Find(name string) (int, error) {
	if slices.Contains(f.Names, name) {
		return f.only(name, func(other string) bool { return other == name })
	}
	folded := Fold(name)
	return f.only(name, func(other string) bool { return folded != "" && Fold(other) == folded })
}

// only returns the place of the one field that matches a name, or -1.
func (f *Fields) only(name string, matches func(string) bool) (int, error) {
	place := -1
	for i, other := range f.Names {
		if !matches(other) {
			continue
		}
		if place >= 0 {
			return -1, fmt.Errorf("both %q and %q could be the field %q; rename one", f.Names[place], other, name)
		}
		place = i
	}
	return place, nil
}

// Fold returns what is left of a name without its case, spaces and punctuation.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.Sc) || strings.ContainsRune("%#+", r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

const unnamed = "column "

// ColumnName is the name of a column, counted from 0, that its file's header leaves blank.
func ColumnName(index int) string { return unnamed + strconv.Itoa(index+1) }

// Unnamed reports whether a name is one of ColumnName's.
func Unnamed(name string) bool {
	number, ok := strings.CutPrefix(name, unnamed)
	return ok && digits(number)
}
