package console

import (
	"math"
	"time"

	"github.com/undercover/undercover/internal/hub/observe"
)

// span is a stretch of time that the chart can show.
type span struct {
	name, label string
	bars        int
	each        time.Duration
}

var spans = []span{
	{"5m", "5 min", 60, observe.Tick},
	{"1h", "1 hour", 60, time.Minute},
	{"24h", "24 hours", 48, 30 * time.Minute},
}

// pickSpan returns the one with a name, or else the shortest that covers the process's life.
func pickSpan(name string, life time.Duration) span {
	for _, s := range spans {
		if s.name == name {
			return s
		}
	}
	for _, s := range spans {
		if life <= time.Duration(s.bars)*s.each {
			return s
		}
	}
	return spans[len(spans)-1]
}

// The chart is 100 units high. Traffic rises from the baseline, and failures hang below it, each
// on a scale of its own so that a few failures show beside much traffic.
const (
	baseline  = 68.0
	thinnest  = 1.5
	underside = 100 - baseline - 1
)

type chart struct {
	Bars  []bar
	Spans []choice
	Total observe.Tally
	// Busiest and Worst are the most jobs, and the most failures, of any bar.
	Busiest, Worst int
	Each           time.Duration
	// Started is when the process began to count, and Before how many bars are older than that.
	Started time.Time
	Before  int
}

type bar struct {
	observe.Period
	Boxes []box
}

type box struct {
	Class     string
	Y, Height float64
}

func newChart(name string) chart {
	picked := pickSpan(name, time.Since(observe.Started))
	c := plot(observe.Traffic(picked.bars, picked.each))
	c.Each, c.Started = picked.each, observe.Started
	c.Before = max(0, int(c.Started.Sub(c.Bars[0].From)/c.Each))
	for _, s := range spans {
		c.Spans = append(c.Spans, choice{s.label, "/?span=" + s.name, s == picked})
	}
	return c
}

func plot(periods []observe.Period) (c chart) {
	for _, p := range periods {
		c.Total.Add(p.Tally)
		c.Busiest, c.Worst = max(c.Busiest, p.Accepted, p.Done), max(c.Worst, p.Broken+p.Retries)
	}
	for _, p := range periods {
		accepted, done := scale(p.Accepted, c.Busiest, baseline), scale(p.Done, c.Busiest, baseline)
		broken, retries := scale(p.Broken, c.Worst, underside), scale(p.Retries, c.Worst, underside)
		b := bar{Period: p}
		for _, one := range []box{
			{"accepted", baseline - accepted, accepted}, {"done", baseline - done, done},
			{"broken", baseline + 1, broken}, {"retrying", baseline + 1 + broken, retries},
		} {
			if one.Height > 0 {
				b.Boxes = append(b.Boxes, one)
			}
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

// scale gives a count its height, which is never too little to see.
func scale(n, most int, room float64) float64 {
	if n == 0 {
		return 0
	}
	return max(thinnest, math.Round(2*room*float64(n)/float64(most))/2)
}

// Middle is the time half way along the chart.
func (c chart) Middle() time.Time { return c.Bars[len(c.Bars)/2].From }
