package job

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time written as Go writes it, or with whole days first, as in 1d12h.
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(.*)$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	rest, days := strings.ReplaceAll(string(text), " ", ""), 0
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.Atoi(match[1])
		rest = "0s" + match[2]
	}
	parsed, err := time.ParseDuration(rest)
	parsed += time.Duration(days) * 24 * time.Hour
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q isn't a length of time; write one such as 500ms, 30s, 5m, 72h or 7d", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// String leaves out the zero minutes and seconds that Go writes.
func (d Duration) String() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Std().String())
}

// Std returns the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// Or returns the duration, or fallback if it is zero.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d == 0 {
		return fallback
	}
	return d.Std()
}
