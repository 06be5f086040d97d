package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/undercover/undercover/api"
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	hubs "github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/hub/store"
	"github.com/undercover/undercover/internal/test/hubtest"
	schedules "github.com/undercover/undercover/internal/trigger/schedule"
	"github.com/undercover/undercover/starter"
)

// ticking is an agent that tells the receiver the time of each tick, on the path /<label>.
func ticking(name, label, settings string) string {
	return fmt.Sprintf("  %s: {%s, steps: [{call: out, path: /%s, body: '${ event.time }'}]}\n", name, settings, label)
}

// ticksAt returns the ticks that have reached a path of the receiver.
func ticksAt(t *testing.T, receiver *hubtest.Receiver, label string) (ticks []time.Time) {
	t.Helper()
	for _, call := range receiver.Calls() {
		if call.URI == "/"+label {
			tick, err := time.Parse(time.RFC3339, strings.Trim(call.Body, `"`))
			require.NoError(t, err)
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

func awaitTicks(t *testing.T, receiver *hubtest.Receiver, label string, count int) []time.Time {
	t.Helper()
	hubtest.Eventually(t, "the ticks of "+label, func() bool { return len(ticksAt(t, receiver, label)) >= count })
	return ticksAt(t, receiver, label)
}

func scheduledAgent(hub *hubtest.Hub, name string) starter.Agent {
	var list api.AgentList
	hub.Must(http.MethodGet, "/agents", "", &list)
	return list.Agents[slices.IndexFunc(list.Agents, func(a starter.Agent) bool { return a.Name == name })]
}

// awaitSchedule waits until a schedule's description, which is nil if there is none, satisfies a condition.
func awaitSchedule(t *testing.T, c client.Client, id string, ready func(*client.ScheduleDescription) bool) (found *client.ScheduleDescription) {
	t.Helper()
	hubtest.Eventually(t, "the schedule "+id, func() bool {
		var err error
		found, err = c.ScheduleClient().GetHandle(t.Context(), id).Describe(t.Context())
		return (err == nil || store.NotFound(err)) && ready(found)
	})
	return found
}

func scheduleExists(d *client.ScheduleDescription) bool { return d != nil }

func scheduleChanged(d *client.ScheduleDescription) bool {
	return d.Info.LastUpdateAt.After(d.Info.CreatedAt)
}

// scheduleLead is ample for the few requests that a test must make before a time comes.
func scheduleLead() time.Duration {
	if hubtest.Race {
		return 25 * time.Second
	}
	return 8 * time.Second
}

func awaitTime(t *testing.T, at time.Time) {
	t.Helper()
	hubtest.Eventually(t, "the time "+at.String(), func() bool { return time.Now().After(at) })
}

func TestSchedulesFromTemporalsCommand(t *testing.T) {
	t.Parallel()
	hubtest.Need(t, "temporal")
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, receiverConfig+"agents:\n"+
		ticking("nightly", "nightly", `queue: SYNC_QUEUE_1, schedule: {at: "02:30", months: [mar, apr], zone: America/New_York}`)+
		ticking("fast", "fast", `queue: SYNC_QUEUE_2, schedule: {every: 2s}`)+
		ticking("off", "off", `enabled: false, schedule: {every: 1s}`), "RECEIVER", receiver.URL)
	c := hub.Client()

	t.Run("list, describe and pause", func(t *testing.T) {
		hubtest.Eventually(t, "the list", func() bool { return strings.Count(hub.TemporalCLI("schedule", "list"), "undercover.Tick") == 3 })
		require.Contains(t, hub.TemporalCLI("schedule", "describe", "-s", "undercover/off"), "disabled in the hub's config")
		coming := awaitSchedule(t, c, "undercover/nightly", scheduleExists).Info.NextActionTimes
		require.Equal(t, coming[:5], scheduledAgent(hub, "nightly").NextRuns)
		require.Regexp(t, `nightly +at 02:30 in Mar,Apr \(America/New_York\) +SYNC_QUEUE_1 +enabled +\d{4}-0[34]-`, hub.Run("agents", "list"))

		hub.TemporalCLI("schedule", "toggle", "-s", "undercover/nightly", "--pause", "--reason", "stocktaking")
		hubtest.Eventually(t, "the pause", func() bool { return scheduledAgent(hub, "nightly").Paused })
		require.Empty(t, scheduledAgent(hub, "nightly").NextRuns)
	})

	t.Run("a backfill runs every tick, in order, while the earlier ones wait", func(t *testing.T) {
		from := time.Date(time.Now().Year()-1, 3, 1, 0, 0, 0, 0, time.UTC)
		to := from.AddDate(0, 0, 14) // past the day on which the clocks skip 02:30
		backfill := []string{"schedule", "backfill", "-s", "undercover/nightly", "--start-time", from.Format(time.RFC3339), "--end-time"}
		hub.Run("queues", "pause", "SYNC_QUEUE_1")
		hub.TemporalCLI(append(backfill, to.Format(time.RFC3339))...)
		hub.AwaitJobs("agent=nightly&status=queued", 14)
		hub.TemporalCLI(append(backfill, from.AddDate(0, 0, 2).Format(time.RFC3339), "--overlap-policy", "TerminateOther")...)
		hub.AwaitJobs("agent=nightly&status=queued", 16)
		hub.TemporalCLI("schedule", "trigger", "-s", "undercover/nightly")
		hub.AwaitJobs("agent=nightly&status=queued", 17)
		hub.Run("agents", "run", "nightly")
		hub.Run("queues", "resume", "SYNC_QUEUE_1")

		ticks, named := awaitTicks(t, receiver, "nightly", 18), matchingTimes(t, c, "nightly", from, to)
		require.Equal(t, append(named, named[:2]...), ticks[:16])
		require.WithinDuration(t, time.Now(), ticks[16], hubtest.Patience)
	})

	t.Run("a tick is skipped while an earlier one waits", func(t *testing.T) {
		hub.Run("queues", "pause", "SYNC_QUEUE_2")
		hubtest.Eventually(t, "a tick to be skipped", func() bool {
			recent := awaitSchedule(t, c, "undercover/fast", scheduleExists).Info.RecentActions
			var outcome job.TickOutcome
			return len(recent) > 0 && c.GetWorkflow(t.Context(), recent[len(recent)-1].StartWorkflowResult.WorkflowID, "").Get(t.Context(), &outcome) == nil &&
				strings.Contains(outcome.Skipped, "still waits to start")
		})
		waiting := hub.AwaitJobs("agent=fast&status=queued", 1)[0]
		hub.Run("queues", "resume", "SYNC_QUEUE_2")
		hubtest.Eventually(t, "a later tick", func() bool { return slices.ContainsFunc(ticksAt(t, receiver, "fast"), waiting.Accepted.Before) })
		require.NotContains(t, ticksAt(t, receiver, "fast"), waiting.Accepted.Add(2*time.Second))
	})

	t.Run("a backfill up to now", func(t *testing.T) {
		hub.TemporalCLI("schedule", "toggle", "-s", "undercover/fast", "--pause")
		to := time.Now().Add(-2 * time.Second).Truncate(2 * time.Second)
		hub.TemporalCLI("schedule", "backfill", "-s", "undercover/fast", "--start-time", to.Add(-8*time.Second).Format(time.RFC3339), "--end-time", to.Format(time.RFC3339))
		hubtest.Eventually(t, "five more jobs", func() bool {
			return len(slices.DeleteFunc(hub.Jobs("agent=fast"), func(j starter.JobSummary) bool { return !strings.HasPrefix(j.Key, "manual-") })) == 5
		})
	})
	require.Empty(t, ticksAt(t, receiver, "off"))
}

func TestTheHubsOwnBackfillIsExactInAnyYear(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, receiverConfig+"agents:\n  plain: {output: 1}\n"+
		ticking("nightly", "nightly", `queue: SYNC_QUEUE_1, schedule: {at: "02:30", months: mar, zone: America/New_York}`), "RECEIVER", receiver.URL)
	for range 2 {
		hub.Run("agents", "backfill", "nightly", "2015-03-07", "2015-03-09", "--key", "once")
	}
	hub.Run("agents", "backfill", "nightly", "2015-03-01T07:30:00Z", "2015-03-01T07:30:00Z")
	at := func(day, hour int) time.Time { return time.Date(2015, 3, day, hour, 30, 0, 0, time.UTC) }
	require.Equal(t, []time.Time{at(7, 7), at(8, 7), at(9, 6), at(1, 7)}, awaitTicks(t, receiver, "nightly", 4))

	for path, want := range map[string]string{
		"plain/backfill?from=2015-03-01":                  "has no schedule",
		"nightly/backfill?from=1.3.2015":                  "must be a date such as",
		"nightly/backfill?from=2015-03-01&too=2015-03-02": `no parameter \"too\"`,
		"nightly/backfill?from=2015-04-01&to=2015-04-30":  "has no tick",
		"nightly/backfill?from=1600-01-01&to=2015-12-31":  "may have 10000 ticks",
	} {
		require.Contains(t, hub.Operate(http.MethodPost, "/agents/"+path, "").Body, want)
	}
}

func TestSchedulesFollowTheConfigOfTwoProcesses(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	version := func(report, held string) string {
		return receiverConfig + "agents:\n" + report + ticking("held", "held", held)
	}
	hub := hubtest.Start(t, version(ticking("report", "v0", "schedule: {every: 1h}"), "schedule: {every: 400d}"), "RECEIVER", receiver.URL)
	other, c := hub.Join(), hub.Client()
	edit := func(text string) {
		reloading(t, hub, "config reloaded", func() {
			reloading(t, other, "config reloaded", func() { hub.WriteFile("undercover.yaml", text) })
		})
	}
	for _, id := range []string{"undercover/theirs", "payroll"} {
		_, err := c.ScheduleClient().Create(t.Context(), client.ScheduleOptions{ID: id, Paused: true, Action: &client.ScheduleWorkflowAction{Workflow: "Pay", TaskQueue: "hr"}})
		require.NoError(t, err)
	}
	awaitSchedule(t, c, "undercover/held", scheduleExists)
	require.NoError(t, c.ScheduleClient().GetHandle(t.Context(), "undercover/held").Pause(t.Context(), client.SchedulePauseOptions{Note: "stocktaking"}))

	edit(version(ticking("report", "v1", "schedule: {every: 2h}"), "schedule: {every: 401d}"))
	edit(version(ticking("report", "v2", "enabled: false, schedule: {every: 3h}"), "enabled: false, schedule: {every: 402d}"))
	awaitSchedule(t, c, "undercover/report", func(d *client.ScheduleDescription) bool { return d.Schedule.State.Paused })
	edit(version(ticking("report", "v3", "schedule: {every: 2s}"), "schedule: {every: 403d}"))
	ticks := awaitTicks(t, receiver, "v3", 3)
	require.Len(t, slices.Compact(slices.SortedFunc(slices.Values(ticks), time.Time.Compare)), len(ticks), "each tick runs once")
	for _, tick := range ticks {
		require.Zero(t, tick.Unix()%2)
	}
	held := awaitSchedule(t, c, "undercover/held", func(d *client.ScheduleDescription) bool {
		return d.Schedule.Spec.Intervals[0].Every == 403*24*time.Hour
	})
	require.Equal(t, &client.ScheduleState{Paused: true, Note: "stocktaking"}, held.Schedule.State)

	edit(version("", "schedule: {every: 403d}"))
	awaitSchedule(t, c, "undercover/report", func(d *client.ScheduleDescription) bool { return d == nil })
	removed := time.Now()
	awaitTime(t, removed.Add(3*time.Second))
	require.False(t, slices.ContainsFunc(ticksAt(t, receiver, "v3"), removed.Before))
	require.Empty(t, ticksAt(t, receiver, "v2"))
	for _, id := range []string{"undercover/theirs", "payroll"} {
		require.False(t, scheduleChanged(awaitSchedule(t, c, id, scheduleExists)))
	}
}

func TestTheLatestMissedTickRunsOnce(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.New(t, "agents: {idle: {output: 1}}", "RECEIVER", receiver.URL).Serve("--no-schedules")
	c := hub.Client()

	// schedule adds agents with three ticks that are about to come, and has a hub with no worker write their schedules.
	text := receiverConfig + "agents:\n"
	schedule := func(names ...string) (first time.Time) {
		first = time.Now().Add(scheduleLead()).Truncate(time.Second).UTC()
		clock := func(n time.Duration) string { return first.Add(n * time.Second).Format(time.TimeOnly) }
		for _, name := range names {
			text += ticking(name, name, fmt.Sprintf(`schedule: {at: ["%s", "%s", "%s"]}`, clock(0), clock(1), clock(2)))
		}
		hub.WriteFile("undercover.yaml", text)
		cfg, err := config.LoadWithoutSecrets(filepath.Join(hub.Dir, "undercover.yaml"))
		require.NoError(t, err)
		writer, err := hubs.New(t.Context(), c, cfg, hubs.Options{})
		require.NoError(t, err)
		_, err = writer.Serve(t.Context(), hubs.Duties{})
		require.NoError(t, err)
		defer writer.Close()
		for _, name := range names {
			awaitSchedule(t, c, "undercover/"+name, scheduleExists)
		}
		return first
	}

	// In the first outage the server runs, but no process that takes ticks.
	unattended := schedule("unattended")
	awaitSchedule(t, c, "undercover/unattended", func(d *client.ScheduleDescription) bool { return d.Info.NumActions == 3 })
	require.Empty(t, scheduledAgent(hub, "unattended").NextRuns)

	// In the second the server is down too, for longer than it catches up by itself.
	down := schedule("down", "paused")
	require.NoError(t, c.ScheduleClient().GetHandle(t.Context(), "undercover/paused").Pause(t.Context(), client.SchedulePauseOptions{}))
	awaitSchedule(t, c, "undercover/paused", func(d *client.ScheduleDescription) bool { return d.Schedule.State.Paused })
	hub.Kill()
	require.Empty(t, receiver.Calls())

	awaitTime(t, down.Add(3*time.Second+schedules.CatchupWindow))
	hub.Args = nil
	hub.Serve()
	awaitTicks(t, receiver, "unattended", 1)
	awaitTicks(t, receiver, "down", 1)
	awaitSchedule(t, c, "undercover/down", scheduleChanged)
	require.True(t, awaitSchedule(t, c, "undercover/paused", scheduleExists).Schedule.State.Paused)
	hubtest.Eventually(t, "the ticks to end", func() bool {
		open, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
		return err == nil && open.GetCount() == 0
	})
	require.Equal(t, []time.Time{unattended.Add(2 * time.Second)}, ticksAt(t, receiver, "unattended"))
	require.Equal(t, []time.Time{down.Add(2 * time.Second)}, ticksAt(t, receiver, "down"))
	require.Empty(t, ticksAt(t, receiver, "paused"))
}
