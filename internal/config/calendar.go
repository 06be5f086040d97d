package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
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
	day, ok := ParseWeekday(string(text))
	if !ok {
		return fmt.Errorf("%q isn't a day of the week; write a list such as [mon, tue, wed]", text)
	}
	*w = Weekday(day)
	return nil
}

func (w Weekday) String() string { return time.Weekday(w).String()[:3] }

// weekNames starts at Last.
var weekNames = []string{"last", "", "first", "second", "third", "fourth"}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Week) UnmarshalText(text []byte) error {
	i := slices.Index(weekNames, strings.ToLower(string(text)))
	if i < 0 || len(text) == 0 {
		return fmt.Errorf("%q must be first, second, third, fourth or last", text)
	}
	*w = Week(Last + i)
	return nil
}

func (w Week) String() string { return weekNames[w-Last] }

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

// Cron is a crontab's five fields, or a word such as @daily.
type Cron struct {
	Text   string
	Fields *cron.SpecSchedule
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cron) UnmarshalText(text []byte) error {
	fields := strings.Fields(string(text))
	c.Text = strings.Join(fields, " ")
	switch {
	case strings.Contains(c.Text, "TZ="):
		return errors.New("give the time zone as `zone`, beside `cron`")
	case strings.HasPrefix(c.Text, "@every"):
		return errors.New("give a length of time as `every`, in place of `cron`")
	case len(fields) == 5 && !slices.ContainsFunc(fields, func(field string) bool { return strings.Trim(field, ",") == "" }):
		fields[4] = withoutSeven(fields[4])
	case !strings.HasPrefix(c.Text, "@"):
		return fmt.Errorf("%q must have 5 fields: minute, hour, day, month and weekday", text)
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return fmt.Errorf("%q can't be read: %w", text, err)
	}
	c.Fields, _ = parsed.(*cron.SpecSchedule)
	return nil
}

// withoutSeven rewrites the Sunday that crontabs allow at the end of the week, and the parser doesn't.
func withoutSeven(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		from, to, _ := strings.Cut(strings.ToLower(item), "-")
		if item == "7" {
			items[i] = "0"
		} else if to == "7" || to == "sun" {
			items[i] = from + "-6,0"
		}
	}
	return strings.Join(items, ",")
}
