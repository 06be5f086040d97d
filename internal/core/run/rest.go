package run

import (
	"slices"
	"time"

	"github.com/undercover/undercover/internal/core/job"
)

// leastSlack is how long any resting job may be woken late, for the sake of others.
const leastSlack = 100 * time.Millisecond

// wakeUp is a Wait of a shared workflow, for all the jobs that rest in it: one for a time, and one for each backlog.
// They follow from the jobs' states, so a new run needs none of the last one's.
type wakeUp struct {
	number int
	await  job.Await
}

// window returns when a resting strand is due, and until when it may wait for others to be due too.
// A retry's slack covers its jitter, so jobs that failed together try again together.
func window(strand *job.Strand) (due, latest time.Time) {
	if strand.Status == job.Waiting {
		return strand.Await.Until, strand.Await.Until.Add(leastSlack)
	}
	tries, since := &strand.Tries, strand.Tries.Since
	if n := len(tries.Failures); n > 0 && tries.Backlog == "" {
		since = tries.Failures[n-1].Time
	}
	return tries.Next, tries.Next.Add(max(tries.Next.Sub(since)/4, leastSlack))
}

// wakes reports whether a resting job's time has come, and ends the sleeps that are over.
func (m *Machine) wakes(j *job.Job) (woken bool) {
	for i := range j.State.Strands {
		strand := &j.State.Strands[i]
		if due, _ := window(strand); !due.After(m.woken) {
			woken = true
			if strand.Status == job.Waiting {
				j.State.Resolve(strand.Branch, job.Answer{})
			}
		}
	}
	return woken
}

// setWakeUps leaves those that some resting jobs need, and no others.
func (m *Machine) setWakeUps(resting []*job.Job) {
	needed := wakeUpsFor(resting)
	m.wakeUps = slices.DeleteFunc(m.wakeUps, func(w wakeUp) bool {
		// A timer that is too early stays, as each change is stored.
		i := slices.IndexFunc(needed, func(a job.Await) bool { return a.Backlog == w.await.Backlog && !a.Until.Before(w.await.Until) })
		if i < 0 {
			m.commands = append(m.commands, CancelWait{w.number})
		} else {
			needed = slices.Delete(needed, i, i+1)
		}
		return i < 0
	})
	for _, await := range needed {
		m.numbered++
		m.wakeUps = append(m.wakeUps, wakeUp{m.numbered, await})
		m.commands = append(m.commands, Wait{m.numbered, &await, resting[0].State.Lead().Next})
	}
}

func wakeUpsFor(resting []*job.Job) (needed []job.Await) {
	var times []time.Time
	var deadline time.Time
	for _, j := range resting {
		for i := range j.State.Strands {
			strand := &j.State.Strands[i]
			due, latest := window(strand)
			if times = append(times, due); deadline.IsZero() || latest.Before(deadline) {
				deadline = latest
			}
			if place := (job.Await{Backlog: strand.Tries.Backlog}); strand.Status == job.Retrying && place.Backlog != "" && !slices.Contains(needed, place) {
				needed = append(needed, place)
			}
		}
	}
	if times = slices.DeleteFunc(times, deadline.Before); len(times) > 0 {
		needed = append(needed, job.Await{Until: slices.MaxFunc(times, time.Time.Compare)})
	}
	return needed
}

// wake takes the answer of a wake-up. From a backlog all jobs go if their connector is up, and else one, to probe it.
func (m *Machine) wake(a Answered) {
	i := slices.IndexFunc(m.wakeUps, func(w wakeUp) bool { return w.number == a.Wait })
	if i < 0 {
		return
	}
	await := m.wakeUps[i].await
	m.wakeUps = slices.Delete(m.wakeUps, i, i+1)
	if await.Backlog == "" {
		m.woken = await.Until
		return
	}
	for _, j := range m.Jobs {
		for i := range j.State.Strands {
			if strand := &j.State.Strands[i]; !m.leased(j) && j.State.Rests() && strand.Status == job.Retrying && strand.Tries.Backlog == await.Backlog {
				strand.Tries.Next = time.Time{}
				j.State.Seq++
				if a.Answer.Value.Value() != true {
					return
				}
			}
		}
	}
}
