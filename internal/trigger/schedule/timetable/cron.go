package timetable

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
)

// Cron is a crontab's five fields, or a word such as @daily.
type Cron struct {
	Text   string
	Fields *cron.SpecSchedule
	// EitherDay is set if a date needs only the day or the weekday: as in crontab(5), if neither begins with *.
	EitherDay bool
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
	c.EitherDay = len(fields) == 5 && strings.IndexAny(fields[2], "*?") != 0 && strings.IndexAny(fields[4], "*?") != 0
	return nil
}

// withoutSeven rewrites the Sunday that crontabs allow at the end of the week, and the parser doesn't.
func withoutSeven(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		span, every, _ := strings.Cut(strings.ToLower(item), "/")
		from, to, _ := strings.Cut(span, "-")
		first := max(slices.Index(cronWeekdays, from), slices.Index(strings.Split("0123456", ""), from))
		step, err := strconv.Atoi(cmp.Or(every, "1"))
		switch {
		case item == "7" || span == "7-7" || span == "sun-sun":
			items[i] = "0"
		case to != "7" && to != "sun" || first < 0 || err != nil || step < 1:
		case (7-first)%step == 0:
			items[i] = fmt.Sprintf("%d-6/%d,0", first, step)
		default:
			items[i] = fmt.Sprintf("%d-6/%d", first, step)
		}
	}
	return strings.Join(items, ",")
}

var cronWeekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
