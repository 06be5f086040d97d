package observe

import (
	"sync"
	"time"
)

// Started is when this process began to count.
var Started = time.Now()

// Tally is what happened in a stretch of time.
type Tally struct {
	Accepted, Done, Broken int
	// Retries counts the failed attempts that will be made again.
	Retries int
}

// Add adds another tally to this one.
func (t *Tally) Add(other Tally) {
	t.Accepted += other.Accepted
	t.Done += other.Done
	t.Broken += other.Broken
	t.Retries += other.Retries
}

// Period is a Tally, and when its stretch of time began.
type Period struct {
	From time.Time
	Tally
}

const (
	// Tick is the shortest period.
	Tick = 5 * time.Second
	// keptTicks is a day, and an hour more for the period that is under way.
	keptTicks = int64(25 * time.Hour / Tick)
)

func tickOf(t time.Time) int64 { return t.UnixNano() / int64(Tick) }

// ring keeps a tally for each recent tick, in the slot that its number gives.
type ring struct {
	mu    sync.Mutex
	slots [keptTicks]struct {
		tick int64
		Tally
	}
}

var recent ring

func (r *ring) add(now time.Time, tally Tally) {
	tick := tickOf(now)
	r.mu.Lock()
	defer r.mu.Unlock()
	slot := &r.slots[tick%keptTicks]
	if slot.tick != tick {
		slot.tick, slot.Tally = tick, Tally{}
	}
	slot.Add(tally)
}

func (r *ring) periods(now time.Time, count int, each time.Duration) []Period {
	periods, first := make([]Period, count), now.Truncate(each).Add(-time.Duration(count-1)*each)
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range periods {
		p := &periods[i]
		p.From = first.Add(time.Duration(i) * each)
		for tick := tickOf(p.From); tick < tickOf(p.From.Add(each)); tick++ {
			if slot := r.slots[tick%keptTicks]; slot.tick == tick {
				p.Add(slot.Tally)
			}
		}
	}
	return periods
}

// Traffic returns the latest periods, oldest first; the last is under way. Each is whole ticks
// long, and together they may reach back a day.
func Traffic(count int, each time.Duration) []Period { return recent.periods(time.Now(), count, each) }
