package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// DefaultQueue is the queue of an agent that names none.
const DefaultQueue = "async"

// builtInQueues maps the queues that always exist to their concurrency.
var builtInQueues = map[string]int{DefaultQueue: 0, "SYNC_QUEUE_1": 1, "SYNC_QUEUE_2": 1, "SYNC_QUEUE_3": 1}

// Queue decides how many jobs run at once, in what order and when.
type Queue struct {
	Named
	Concurrency int          `json:"concurrency" doc:"How many jobs run at once, across all processes. 1 makes a sync queue. Default: no limit."`
	Rate        Rate         `json:"rate" doc:"How many jobs may start in a time, such as 50/s, 100/m or 10/5s."`
	OnBroken    job.OnBroken `json:"on_broken" enum:"stop,continue" doc:"Whether later jobs wait for a broken one. By default only those with its order_by value do."`
	Share       *bool        `json:"share" doc:"With false, each job has a workflow of its own even under load. Default true."`
	Blackouts   []*Blackout  `json:"blackouts" doc:"Times at which no job starts. Events are still accepted."`
}

// Sync reports whether the queue runs one job at a time.
func (q *Queue) Sync() bool { return q.Concurrency == 1 }

// Shares reports whether jobs may share a workflow.
func (q *Queue) Shares() bool { return q.Share == nil || *q.Share }

// Limited reports whether any rule can keep a job waiting.
func (q *Queue) Limited() bool {
	return q.Concurrency > 0 || q.Rate.Interval > 0 || len(q.Blackouts) > 0 || q.OnBroken == job.Stop
}

// Rules returns the queue's limits. They hold its blackouts for a year ahead, and are the same
// all month, so that every process arrives at the same rules.
func (q *Queue) Rules(now time.Time) job.Rules {
	rules := job.Rules{Concurrency: q.Concurrency, Interval: q.Rate.Interval}
	month := time.Date(now.UTC().Year(), now.UTC().Month(), 1, 0, 0, 0, 0, time.UTC)
	for _, blackout := range q.Blackouts {
		rules.Blackouts = append(rules.Blackouts, blackout.spans(month, month.AddDate(1, 1, 0))...)
	}
	return rules
}

// Rate is a number of starts in a time.
type Rate struct {
	Text     string
	Interval job.Duration
}

var shortUnits = map[string]string{"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) error {
	count, unit, _ := strings.Cut(strings.ReplaceAll(string(text), " ", ""), "/")
	n, err := strconv.ParseFloat(count, 64)
	unit = cmp.Or(shortUnits[unit], unit)
	var period job.Duration
	if period.UnmarshalText([]byte(unit)) != nil {
		_ = period.UnmarshalText([]byte("1" + unit)) // stays 0 if this is no unit either
	}
	if err != nil || !(n >= 0.001 && n <= 1e9) || period == 0 {
		return fmt.Errorf("%q isn't a rate; write one such as 50/s, 100/m or 10/5s", text)
	}
	*r = Rate{Text: string(text), Interval: max(job.Duration(float64(period)/n), 1)}
	return nil
}

func (c *Checker) queues() {
	if c.Queues == nil {
		c.Queues = map[string]*Queue{}
	}
	for name, concurrency := range builtInQueues {
		if c.Queues[name] == nil {
			c.Queues[name] = &Queue{Named: Named{Name: name}}
		}
		q := c.Queues[name]
		if !q.Has("concurrency") {
			q.Concurrency = concurrency
		} else if concurrency == 1 && q.Concurrency != 1 {
			c.Fail(q.At("concurrency"), "%s is a sync queue, so its concurrency is 1. Give a queue with another a name of your own.", name)
		}
	}
	for _, q := range c.Queues {
		if q.Has("concurrency") && q.Concurrency == 0 {
			c.Fail(q.At("concurrency"), "concurrency must be 1 or more. Leave it out for no limit.")
		}
		for _, blackout := range q.Blackouts {
			c.blackout(blackout)
		}
	}
}
