package records

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const localLayout = "2006-01-02T15:04:05.999999999"

// moment is a date, with as much of a time as was written.
type moment struct {
	time.Time
	clock, offset bool
}

func (m moment) String() string {
	switch {
	case m.offset:
		return m.Format(time.RFC3339Nano)
	case m.clock:
		return m.Format(localLayout)
	}
	return m.Format(time.DateOnly)
}

func (n Notation) date(c Cell, t Type) (Cell, error) {
	m, exact, err := n.moment(c)
	switch {
	case err != nil:
		return c, err
	case t == Day && m.clock:
		m.clock, m.offset = false, false
	case t == LocalTime && m.offset:
		m.Time, m.offset = m.UTC(), false
	case exact:
		return Cell{Date, c.Text}, nil
	}
	return Cell{Date, m.String()}, nil
}

// moment reads a date, and reports whether its text is in ISO 8601 already.
func (n Notation) moment(c Cell) (m moment, exact bool, err error) {
	if n.Dates != nil && c.Kind != Date {
		if m, ok := n.Dates.parse(c.Text); ok {
			return m, false, nil
		}
	}
	if m, ok := parseISO(c.Text); ok {
		return m, true, nil
	}
	m, err = parseLoose(c.Text, n.Dates == nil)
	if err != nil && n.Dates != nil {
		err = fmt.Errorf("isn't a date in the format %s", n.Dates.pattern)
	}
	return m, false, err
}

func parseISO(text string) (moment, bool) {
	m, layout := moment{}, time.DateOnly
	if len(text) >= len(time.DateTime) {
		m.clock, layout = true, localLayout
		m.offset = text[len(text)-1] == 'Z' || text[len(text)-3] == ':' && len(text) > len(time.DateTime)
		if m.offset {
			layout = time.RFC3339
		}
	}
	var err error
	m.Time, err = time.ParseInLocation(layout, text, time.UTC)
	return m, err == nil
}

var (
	dayAndClock = regexp.MustCompile(`^(.+?)(?:[ T,]+(\d{1,2}:\d\d.*))?$`)
	daySpacing  = regexp.MustCompile(`[-/., ]+`)

	dayLayouts   = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07"}
	clockSpacing = strings.NewReplacer(" ", "", "\u202f", "", "UTC", "Z", "GMT", "Z")

	errNoDate = errors.New("isn't a date such as 2027-01-31; set `date_format` under `from` to say how dates are written")
)

// parseLoose reads the forms that can mean only one date. With eitherOrder, those include a day
// and a month before the year if only one order is possible.
func parseLoose(text string, eitherOrder bool) (moment, error) {
	parts := dayAndClock.FindStringSubmatch(text)
	if parts == nil {
		return moment{}, errNoDate
	}
	spaced := daySpacing.ReplaceAllString(parts[1], " ")
	day, ok := parseAny(spaced, dayLayouts...)
	if !ok && eitherOrder {
		day, ok = parseAny(spaced, "2 1 2006", "1 2 2006")
		if other, _ := parseAny(spaced, "1 2 2006", "2 1 2006"); !day.Equal(other) {
			mark := daySpacing.FindString(parts[1])
			return moment{}, fmt.Errorf("is ambiguous, as it may be %s or %s; set `date_format: dd%[3]sMM%[3]syyyy` or `date_format: MM%[3]sdd%[3]syyyy` under `from`",
				day.Format("2 January"), other.Format("2 January"), mark)
		}
	}
	if !ok && len(text) == 5 && digits(text) {
		return moment{}, errors.New("isn't a date; if it is a spreadsheet's count of days, format that column as dates and save again")
	} else if !ok {
		return moment{}, errNoDate
	}
	if parts[2] == "" {
		return moment{Time: day}, nil
	}
	return withClock(day, parts[2])
}

func withClock(day time.Time, clock string) (moment, error) {
	clock = clockSpacing.Replace(strings.ToUpper(clock))
	for _, layout := range clockLayouts {
		for _, zone := range zoneLayouts {
			if at, ok := parseAny(day.Format(time.DateOnly)+" "+clock, time.DateOnly+" "+layout+zone); ok {
				return moment{at, true, zone != ""}, nil
			}
		}
	}
	return moment{}, errors.New("has a time that isn't one such as 09:30, 09:30:00Z or 09:30:00+01:00")
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
