package verdict

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func call(n, step, second int) Call {
	return Call{N: n, Step: step, Job: fmt.Sprint("job", n), Key: fmt.Sprint(n, ".", step), Hub: "a", From: at(second), To: at(second + 1), Taken: true}
}

func TestEachKindIsCaught(t *testing.T) {
	t.Parallel()
	change := func(c Call, edit func(*Call)) Call { edit(&c); return c }
	a1, a2, b1, b2 := call(1, 1, 100), call(1, 2, 110), call(2, 1, 120), call(2, 2, 130)
	kill, freeze := Outage{Hub: "a", From: at(112), To: at(113)}, Outage{Hub: "a", From: at(112), To: at(140), Frozen: true}
	for name, c := range map[string]struct {
		calls   []Call
		outages []Outage
		want    Kind
	}{
		"clean":                      {calls: []Call{a1, a2, b1, b2}},
		"a retry":                    {calls: []Call{change(a1, func(c *Call) { c.Taken = false }), a1, a2, b1, b2}},
		"a repeat after a kill":      {calls: []Call{a1, a2, call(1, 2, 115), b1, b2}, outages: []Outage{kill}},
		"a repeat before a kill":     {calls: []Call{a1, call(1, 1, 105), a2, b1, b2}, outages: []Outage{kill}, want: Repeat},
		"a call made twice at once":  {calls: []Call{a1, a2, b1, b1, b2}, outages: []Outage{kill}, want: Repeat},
		"a late call after freezing": {calls: []Call{a1, a2, b1, b2, call(1, 2, 141)}, outages: []Outage{freeze}},
		"a missing step":             {calls: []Call{a1, a2, b1}, want: Loss},
		"a second job":               {calls: []Call{a1, change(a2, func(c *Call) { c.Job = "other" }), b1, b2}, want: SecondJob},
		"a repeat for no reason":     {calls: []Call{a1, a2, a2, b1, b2}, want: Repeat},
		"two steps repeated":         {calls: []Call{a1, a2, a1, a2, b1, b2}, outages: []Outage{kill}, want: Repeat},
		"another key":                {calls: []Call{a1, a2, change(a2, func(c *Call) { c.Key = "new" }), b1, b2}, outages: []Outage{kill}, want: Repeat},
		"jobs swapped":               {calls: []Call{b1, b2, a1, a2}, want: Disorder},
		"steps interleaved":          {calls: []Call{a1, b1, a2, b2}, want: Overlap},
		"calls at once":              {calls: []Call{a1, change(a2, func(c *Call) { c.To = at(125) }), b1, b2}, want: Overlap},
	} {
		violations := Judge(Log{
			Steps: 2, Calls: c.calls, Outages: c.outages,
			Sent: []Sent{{N: 1, Lane: "x", Job: "job1"}, {N: 2, Lane: "x", Job: "job2"}, {N: 3, Lane: "x"}},
		})
		if c.want == "" {
			require.Empty(t, violations, name)
		} else {
			require.True(t, slices.ContainsFunc(violations, func(v Violation) bool { return v.Kind == c.want }), "%s: %v", name, violations)
		}
	}
}
