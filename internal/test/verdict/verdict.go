// Package verdict judges a fault test by its senders' and receivers' logs alone. It knows the
// promises, and nothing of how the hub keeps them.
package verdict

import (
	"fmt"
	"time"
)

// Sent is an event that was sent. Those of one Lane were sent one after another, in the order of N.
type Sent struct {
	N int
	// Lane is what must stay in order, or empty.
	Lane string
	// Job is the id that the acknowledgment gave, or empty if there was none.
	Job string
	// Removed is set if a person removed its job, as by terminating its workflow.
	Removed bool
}

// Call is a request that the receiver got. Each event makes the calls 1 to Log.Steps.
type Call struct {
	N, Step int
	// Job is whose call it says it is, Key its Idempotency-Key, and Hub the process that made it.
	Job, Key, Hub string
	// From is when it came, and To when it was answered.
	From, To time.Time
	// Taken is set if the answer was a success, in time.
	Taken bool
}

// Outage is a time in which a process may have failed to store what it did. An empty Hub is all of them.
type Outage struct {
	Hub      string
	From, To time.Time
	// Frozen is set if the process went on afterwards, so that a call it had begun could land late.
	Frozen bool
}

// Log is what happened. Calls are in the order that they came.
type Log struct {
	Steps   int
	Sent    []Sent
	Calls   []Call
	Outages []Outage
}

// Kind is a way to break a promise.
type Kind string

// The kinds.
const (
	Loss      Kind = "loss"
	SecondJob Kind = "second job"
	Overlap   Kind = "overlap"
	Disorder  Kind = "disorder"
	Repeat    Kind = "repeat"
)

// Violation is one broken promise.
type Violation struct {
	Kind   Kind
	Detail string
}

// slack is how long before an outage a call may have been made and not yet stored, and how long
// after one a frozen process may still send a call.
const slack = 20 * time.Second

// quickestRecovery is less than any process takes to learn that a result wasn't stored, and call again.
const quickestRecovery = 50 * time.Millisecond

type judge struct {
	Log
	sent       map[int]Sent
	violations []Violation
	// last is the latest call of each event and of each lane.
	lastOfEvent map[int]Call
	lastOfLane  map[string]Call
	taken       map[[2]int]Call
}

// Judge returns the promises that a log shows broken.
func Judge(log Log) []Violation {
	j := &judge{Log: log, sent: map[int]Sent{}, lastOfEvent: map[int]Call{}, lastOfLane: map[string]Call{}, taken: map[[2]int]Call{}}
	for _, sent := range log.Sent {
		j.sent[sent.N] = sent
	}
	for _, call := range log.Calls {
		if j.late(call) {
			continue
		}
		j.withinEvent(call)
		j.withinLane(call)
	}
	for _, sent := range log.Sent {
		for step := 1; step <= log.Steps && sent.Job != "" && !sent.Removed; step++ {
			if _, ok := j.taken[[2]int{sent.N, step}]; !ok {
				j.report(Loss, "step %d of event %d (%s) was never delivered", step, sent.N, sent.Job)
				break
			}
		}
	}
	return j.violations
}

func (j *judge) report(kind Kind, format string, args ...any) {
	j.violations = append(j.violations, Violation{kind, fmt.Sprintf(format, args...)})
}

// late reports whether a call is one that a frozen process had begun, and another has made since.
func (j *judge) late(call Call) bool {
	if earlier, ok := j.taken[[2]int{call.N, call.Step}]; !ok || earlier.Key != call.Key {
		return false
	}
	for _, o := range j.Outages {
		if o.Frozen && o.Hub == call.Hub && call.From.After(o.From) && call.From.Before(o.To.Add(slack)) {
			return true
		}
	}
	return false
}

// excused reports whether a call may be made again, as its result may have been lost in an outage.
func (j *judge) excused(call, again Call) bool {
	if again.Hub == call.Hub && again.From.Sub(call.To) < quickestRecovery {
		return false
	}
	for _, o := range j.Outages {
		near := call.To.After(o.From.Add(-slack)) && call.From.Before(o.To.Add(slack))
		if near && o.From.Before(again.From) && (o.Hub == "" || o.Hub == call.Hub) {
			return true
		}
	}
	return false
}

func (j *judge) withinEvent(call Call) {
	last, seen := j.lastOfEvent[call.N]
	switch acknowledged := j.sent[call.N].Job; {
	case seen && last.Job != call.Job || acknowledged != "" && acknowledged != call.Job:
		j.report(SecondJob, "event %d was run as %s too", call.N, call.Job)
	case call.Step < last.Step:
		j.report(Repeat, "%s went back from step %d to %d", call.Job, last.Step, call.Step)
	case call.Step == last.Step && call.Key != last.Key:
		j.report(Repeat, "%s repeated step %d with another key", call.Job, call.Step)
	case call.Step == last.Step && last.Taken && !j.excused(last, call):
		j.report(Repeat, "%s repeated step %d, though nothing had failed", call.Job, call.Step)
	}
	j.lastOfEvent[call.N] = call
	if call.Taken {
		j.taken[[2]int{call.N, call.Step}] = call
	}
}

func (j *judge) withinLane(call Call) {
	// Nothing is promised of the place of an event that wasn't acknowledged, or of a removed job's last call.
	sent := j.sent[call.N]
	if sent.Lane == "" || sent.Job == "" || sent.Removed {
		return
	}
	last, seen := j.lastOfLane[sent.Lane]
	_, finished := j.taken[[2]int{last.N, j.Steps}]
	switch {
	case !seen || call.N == last.N:
	case call.N < last.N:
		j.report(Disorder, "%s ran after %s in the lane %s", call.Job, last.Job, sent.Lane)
	case !finished || last.Taken && call.From.Before(last.To):
		j.report(Overlap, "%s began before %s had ended in the lane %s", call.Job, last.Job, sent.Lane)
	}
	j.lastOfLane[sent.Lane] = call
}
