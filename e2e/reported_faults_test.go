package e2e

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const reportedFaultsConfig = receiverConfig + `
agents:
  deliver:
    steps: [{call: out, path: /deliver, body: "${ input }"}]
  nul:
    queue: SYNC_QUEUE_1
    steps:
      - {id: first, call: out, path: /nul}
      - {log: "${ steps.first.body.s }"}
      - {call: out, path: /kept, body: "${ steps.first.body }"}
    output: ${ steps.first.body }
  paid: {correlate: "${ input.order }"}
  about-to-wait:
    steps:
      - {call: out, path: /hold}
      - {id: first, wait: paid, correlate: "${ input.order }"}
      - {id: second, wait: paid, correlate: "${ input.order }"}
    output: ${ [steps.first.body.n, steps.second.body.n] }
  spring: {schedule: {at: "02:30", zone: America/New_York, months: [mar]}, output: 1}
  autumn: {schedule: {at: "01:30", zone: America/New_York, months: [nov]}, output: 1}
`

// TestReportedFaults has the faults that users of similar products have met, and that no feature's own test shows.
func TestReportedFaults(t *testing.T) {
	t.Parallel()
	const withNUL = `{"s":"a\u0000b"}`
	release := make(chan struct{})
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/hold" {
			<-release
		}
		_, _ = io.WriteString(w, withNUL)
	})
	hub := hubtest.Start(t, reportedFaultsConfig, "RECEIVER", receiver.URL)

	t.Run("a form, a list and a charset are delivered", func(t *testing.T) {
		for n, c := range []struct{ contentType, body, want string }{
			{"application/x-www-form-urlencoded", `rows=%5B1%5D&n=a+b`, `{"rows":"[1]","n":"a b"}`},
			{"application/json", `[1,{"a":2}]`, `[1,{"a":2}]`},
			{"application/json; charset=utf-8", `{"name":"André"}`, `{"name":"André"}`},
		} {
			hub.Await(hub.Send("deliver", c.body, "Content-Type", c.contentType), job.Done)
			require.Equal(t, c.want, callsTo(receiver, "/deliver")[n].Body)
		}
	})

	t.Run("a NUL is kept, and the queue moves on", func(t *testing.T) {
		for _, id := range []string{hub.Send("nul", ""), hub.Send("nul", "")} {
			require.Equal(t, withNUL, outputOf(hub, id))
		}
		require.Equal(t, []string{withNUL, withNUL}, firstArrivals(receiver, "/kept"))
		hub.AwaitJobs("agent=nul&status=done", 2)
	})

	t.Run("a message from just before a wait is delivered once", func(t *testing.T) {
		id := hub.Send("about-to-wait", `{"order":"a"}`)
		postMessage(hub, "paid", "a", 1)
		close(release)
		hub.Await(id, job.Waiting)
		postMessage(hub, "paid", "a", 2)
		require.Equal(t, "[1,2]", outputOf(hub, id))
	})

	t.Run("a daily schedule runs once on the days that the clocks change", func(t *testing.T) {
		c := hub.Client()
		// Last year's, which no tick of the schedule itself can join.
		firstSunday := func(month time.Month) time.Time {
			first := time.Date(time.Now().Year()-1, month, 1, 0, 0, 0, 0, time.UTC)
			return first.AddDate(0, 0, (7-int(first.Weekday()))%7)
		}
		for agent, want := range map[string]time.Time{
			"spring": firstSunday(time.March).AddDate(0, 0, 7).Add(7*time.Hour + 30*time.Minute),
			"autumn": firstSunday(time.November).Add(5*time.Hour + 30*time.Minute),
		} {
			id, day := "undercover/"+agent, want.Truncate(24*time.Hour)
			awaitSchedule(t, c, id, scheduleExists)
			require.NoError(t, c.ScheduleClient().GetHandle(t.Context(), id).Backfill(t.Context(), client.ScheduleBackfillOptions{
				Backfill: []client.ScheduleBackfill{{Start: day, End: day.AddDate(0, 0, 2), Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL}},
			}))
			// Ticks run in order, so once the next day's has, no more of this day's will.
			var runs []time.Time
			hubtest.Eventually(t, "the next day's run", func() (nextDay bool) {
				runs = nil
				for _, j := range hub.Jobs("status=done&agent=" + agent) {
					if at := hub.Job(j.ID).Accepted; at.Truncate(24 * time.Hour).Equal(day) {
						runs = append(runs, at.UTC())
					} else if at.Year() == day.Year() {
						nextDay = true
					}
				}
				return nextDay && len(runs) > 0
			})
			require.Equal(t, []time.Time{want}, runs)
		}
	})
}
