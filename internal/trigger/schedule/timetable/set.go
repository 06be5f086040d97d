package timetable

import (
	"slices"

	schedulepb "go.temporal.io/api/schedule/v1"
)

// Set is some of a calendar field's values, in order. Nil is all of them, and empty is none.
type Set []int

var (
	allYears    = span(firstYear, lastYear)
	allMonths   = span(1, 12)
	allDays     = span(1, 31)
	allWeekdays = span(0, 6)
	allHours    = span(0, 23)
	allMinutes  = span(0, 59)
)

func span(first, last int) (s Set) {
	for n := first; n <= last; n++ {
		s = append(s, n)
	}
	return s
}

// setOf returns nil for an empty list.
func setOf[T ~int](items []T) (s Set) {
	for _, item := range items {
		s = append(s, int(item))
	}
	slices.Sort(s)
	return slices.Compact(s)
}

func (s Set) has(n int) bool { return s == nil || slices.Contains(s, n) }

func (s Set) lacks(n int) bool { return !s.has(n) }

// or spells out a nil Set.
func (s Set) or(all Set) Set {
	if s == nil {
		return all
	}
	return s
}

// orNil is the reverse of or.
func (s Set) orNil(all Set) Set {
	if len(s) == len(all) {
		return nil
	}
	return s
}

func (s Set) filter(keep func(int) bool) Set {
	return slices.DeleteFunc(append(Set{}, s...), func(n int) bool { return !keep(n) })
}

// ranges writes a Set in few ranges, and as the server reports them, with every field filled in.
func (s Set) ranges() (ranges []*schedulepb.Range) {
	for len(s) > 0 {
		count, step := 1, 1
		if len(s) > 2 && s[2]-s[1] == s[1]-s[0] {
			step = s[1] - s[0]
		}
		for count < len(s) && s[count]-s[count-1] == step {
			count++
		}
		ranges = append(ranges, &schedulepb.Range{Start: int32(s[0]), End: int32(s[count-1]), Step: int32(step)})
		s = s[count:]
	}
	return ranges
}
