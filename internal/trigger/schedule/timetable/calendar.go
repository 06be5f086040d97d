package timetable

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
)

// Last stands for `last` as a Day or a Week.
const Last = -1

type (
	// Month is written as its English name, from three letters on, or as its number.
	Month time.Month
	// Day is a day of the month, or Last.
	Day int
	// Weekday is written as its English name, from three letters on.
	Weekday time.Weekday
	// Week says which of a month's Mondays, or other weekdays, is meant: 1 to 4, or Last.
	Week int
	// Clock is a time of day, in seconds after midnight.
	Clock int
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Month) UnmarshalText(text []byte) error {
	written := strings.ToLower(string(text))
	number, _ := strconv.Atoi(written)
	for month := time.January; month <= time.December; month++ {
		if number == int(month) || len(written) >= 3 && strings.HasPrefix(strings.ToLower(month.String()), written) {
			*m = Month(month)
			return nil
		}
	}
	return fmt.Errorf("%q isn't a month; write a list such as [jan, jul]", text)
}

func (m Month) String() string { return time.Month(m).String()[:3] }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Day) UnmarshalText(text []byte) error {
	number, _ := strconv.Atoi(string(text))
	if strings.EqualFold(string(text), "last") {
		number = Last
	} else if number < 1 || number > 31 {
		return fmt.Errorf("%q isn't a day of the month; write a list such as [1, 15, last]", text)
	}
	*d = Day(number)
	return nil
}

func (d Day) String() string {
	if d == Last {
		return "last"
	}
	return strconv.Itoa(int(d))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Weekday) UnmarshalText(text []byte) error {
	day, ok := config.ParseWeekday(string(text))
	if !ok {
		return fmt.Errorf("%q isn't a day of the week; write a list such as [mon, tue, wed]", text)
	}
	*w = Weekday(day)
	return nil
}

func (w Weekday) String() string { return time.Weekday(w).String()[:3] }

var weekNames = map[Week]string{1: "first", 2: "second", 3: "third", 4: "fourth", Last: "last"}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Week) UnmarshalText(text []byte) error {
	for week, name := range weekNames {
		if strings.EqualFold(string(text), name) {
			*w = week
			return nil
		}
	}
	return fmt.Errorf("%q must be first, second, third, fourth or last", text)
}

func (w Week) String() string { return weekNames[w] }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Clock) UnmarshalText(text []byte) error {
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			*c = Clock(t.Hour()*3600 + t.Minute()*60 + t.Second())
			return nil
		}
	}
	return fmt.Errorf("%q isn't a time from 00:00 to 23:59; write a list such as [\"06:30\", \"18:00\"]", text)
}

func (c Clock) String() string {
	return strings.TrimSuffix(time.Unix(int64(c), 0).UTC().Format(time.TimeOnly), ":00")
}
