package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
)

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
