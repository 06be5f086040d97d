package admin

import (
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// FilterParameters are the query parameters that ParseFilter reads.
var FilterParameters = []string{"status", "agent", "queue", "connector", "parent", "key", "since", "limit", "next"}

// ParseFilter reads a filter from a URL's query. It refuses a parameter that it doesn't know, or
// that comes twice: in a bulk action, ignoring one would pick other jobs than were meant.
func ParseFilter(query url.Values) (filter Filter, err error) {
	for name, values := range query {
		if !slices.Contains(FilterParameters, name) {
			return filter, refusal.New(refusal.Unreadable, "There is no filter %q.%s", name, suggest.Hint(name, FilterParameters))
		} else if len(values) > 1 {
			return filter, refusal.New(refusal.Unreadable, "The filter %q takes one value, and has %d.", name, len(values))
		}
	}
	filter = Filter{
		Status: job.Status(query.Get("status")), Agent: query.Get("agent"), Queue: query.Get("queue"),
		Connector: query.Get("connector"), Parent: query.Get("parent"), Key: query.Get("key"), Next: query.Get("next"),
	}
	if text := query.Get("limit"); text != "" {
		if filter.Limit, err = strconv.Atoi(text); err != nil || filter.Limit < 1 {
			return filter, refusal.New(refusal.Unreadable, "limit must be a whole number above 0, not %q.", text)
		}
	}
	filter.Since, err = parseSince(query.Get("since"))
	return filter, err
}

func parseSince(text string) (time.Time, error) {
	var ago job.Duration
	if text == "" {
		return time.Time{}, nil
	} else if ago.UnmarshalText([]byte(text)) == nil {
		return time.Now().Add(-ago.Std()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if since, err := time.Parse(layout, text); err == nil {
			return since, nil
		}
	}
	return time.Time{}, refusal.New(refusal.Unreadable, "since must be a time such as 2027-01-31T09:00:00Z, or a length of time such as 2h, not %q.", text)
}
