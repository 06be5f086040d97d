package records

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// DateFormat is a pattern in the letters that Java and Unicode use, such as dd/MM/yyyy HH:mm.
type DateFormat struct {
	pattern string
	// layout writes, and lenient also reads a day or month without its leading zero.
	layout, lenient string
	clock, offset   bool
}

var (
	patternToken = regexp.MustCompile(`'[^']*'|[yY]+|M+|[dD]+|E+|H+|h+|m+|s+|S+|X+|.`)
	layoutOf     = map[string]string{
		"yyyy": "2006", "yy": "06", "YYYY": "2006", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
		"dd": "02", "d": "2", "DD": "02", "D": "2", "EEEE": "Monday", "EEE": "Mon",
		"HH": "15", "H": "15", "hh": "03", "h": "3", "mm": "04", "ss": "05", "SSS": "000", "SSSSSS": "000000", "a": "PM",
		"XXX": "Z07:00", "XX": "Z0700", "X": "Z07", "Z": "-0700",
	}
	// reserved matches literal text that Go would take for a part of the date.
	reserved = regexp.MustCompile(`[\d_]|Jan|Mon|MST|PM|pm`)
	letter   = regexp.MustCompile(`^[A-Za-z]`)
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *DateFormat) UnmarshalText(text []byte) error {
	*f = DateFormat{pattern: string(text)}
	var letters string
	for _, token := range patternToken.FindAllString(f.pattern, -1) {
		layout, known := layoutOf[token]
		if known {
			letters += token
		} else {
			layout = strings.Trim(token, "'")
		}
		if !known && (letter.MatchString(token) || reserved.MatchString(layout)) {
			return fmt.Errorf("%q can't stand in a date format; write one such as dd/MM/yyyy or yyyy-MM-dd'T'HH:mm:ssXXX", token)
		}
		f.layout += layout
		if slices.Contains([]string{"MM", "dd", "DD", "hh"}, token) {
			layout = layout[1:]
		}
		f.lenient += layout
	}
	if !strings.ContainsAny(letters, "yY") || !strings.Contains(letters, "M") || !strings.ContainsAny(letters, "dD") {
		return fmt.Errorf("%q needs a year (yyyy), a month (MM, as mm is minutes) and a day (dd)", text)
	}
	if strings.Contains(letters, "h") && !strings.Contains(letters, "a") {
		return fmt.Errorf("%q has the hour from 1 to 12 (hh) without AM or PM (a); the hour from 0 to 23 is HH", text)
	}
	if !strings.ContainsAny(f.pattern, "-/., ") {
		f.lenient = f.layout // without marks between them, short parts could be cut in several ways
	}
	f.clock = strings.ContainsAny(letters, "Hh")
	f.offset = strings.ContainsAny(letters, "XZ")
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (f *DateFormat) MarshalText() ([]byte, error) { return []byte(f.pattern), nil }

func (f *DateFormat) parse(text string) (moment, bool) {
	at, ok := parseAny(text, f.layout, f.lenient)
	if ok || f.clock {
		return moment{at, f.clock, f.offset}, ok
	}
	// One format serves a file's dates and its timestamps.
	if parts := dayAndClock.FindStringSubmatch(text); parts != nil && parts[2] != "" {
		if day, ok := parseAny(parts[1], f.layout, f.lenient); ok {
			m, err := withClock(day, parts[2])
			return m, err == nil
		}
	}
	return moment{}, false
}

// Write returns a date in the format, and any other cell as it is.
func (f *DateFormat) Write(c Cell) Cell {
	if f != nil && c.Kind == Date {
		if m, ok := parseISO(c.Text); ok {
			return Cell{Text, m.Format(f.layout)}
		}
	}
	return c
}
