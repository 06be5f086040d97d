package schedule_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	_ "github.com/undercover/undercover/internal/trigger/message"
)

func loadAgents(t *testing.T, agents string) (*config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte("agents:\n"+agents), 0o600))
	return config.Load(path)
}

func TestScheduleIsDescribed(t *testing.T) {
	t.Parallel()
	for schedule, want := range map[string]string{
		`{weekdays: [Mon, tuesday], at: 9:00, zone: America/Chicago}`: "at 09:00 Mon,Tue (America/Chicago)",
		`{week: Last, weekdays: fri, at: ["17:30:15"]}`:               "at 17:30:15 on the last Fri",
		`{months: [1, july], days: [01, last], at: "00:00"}`:          "at 00:00 day 1,last in Jan,Jul",
		`"0  6 * * 1-7"`:                   "cron 0 6 * * 1-7",
		`{cron: "@daily"}`:                 "cron @daily",
		`{cron: "0 0 29 2 *"}`:             "cron 0 0 29 2 *",
		`{every: 90s}`:                     "every 1m30s",
		`{every: 1d, zone: Europe/Berlin}`: "every 24h (Europe/Berlin)",
	} {
		cfg, err := loadAgents(t, "  a: {output: 1, schedule: "+schedule+"}")
		require.NoError(t, err, schedule)
		require.Equal(t, want, cfg.Agents["a"].Trigger.Describe())
	}
}

func TestScheduleFaults(t *testing.T) {
	t.Parallel()
	for schedule, want := range map[string]string{
		`null`:                                   "needs `at`",
		`{weekdays: mon}`:                        "needs `at`",
		`{at: []}`:                               "needs `at`",
		`{at: "24:00"}`:                          "isn't a time from 00:00 to 23:59",
		`{at: 9am}`:                              "isn't a time",
		`{at: "09:00", weekdays: []}`:            "`weekdays` is empty",
		`{at: "09:00", weekdays: mon-fri}`:       "isn't a day of the week",
		`{at: "09:00", weekdays: [1]}`:           "isn't a day of the week",
		`{at: "09:00", months: 13}`:              "isn't a month",
		`{at: "09:00", days: 0}`:                 "isn't a day of the month",
		`{at: "09:00", days: 30, months: feb}`:   "would never run",
		`{at: "09:00", week: last}`:              "`week` goes with `weekdays`",
		`{at: "09:00", week: 5, weekdays: mon}`:  "must be first",
		`{at: "09:00", zone: Berlin}`:            "isn't a time zone",
		`{at: "09:00", cron: "0 9 * * *"}`:       "both `cron` and `at`",
		`{every: 1h, weekdays: mon}`:             "both `every` and `weekdays`",
		`{every: 500ms}`:                         "1s or more",
		`{every: 0s}`:                            "1s or more",
		`{every: often}`:                         "isn't a length of time",
		`{every: 7h, zone: Asia/Tokyo}`:          "must divide a day",
		`{cron: "0 0 9 * * *"}`:                  "must have 5 fields",
		`{cron: ""}`:                             "must have 5 fields",
		`{cron: "61 * * * *"}`:                   "above maximum",
		`{cron: "0 0 , * 1"}`:                    "must have 5 fields",
		`{cron: "0 0 31 4 *"}`:                   "would never run",
		`{cron: "TZ=UTC"}`:                       "as `zone`",
		`{cron: "@every 1h"}`:                    "as `every`",
		`{every: 1h}, inputs: {region: string}`:  `must give "region" under ` + "`with`",
		`{every: 1h}, message: also-on-messages`: "both `message` and `schedule`",
	} {
		_, err := loadAgents(t, "  a: {output: 1, schedule: "+schedule+"}")
		require.ErrorContains(t, err, want, schedule)
		require.Len(t, err, 1, schedule)
	}
}

func TestWaitThatCanOnlyDeadlock(t *testing.T) {
	t.Parallel()
	const byOrder = `order_by: "${ input.order }"`
	for name, test := range map[string]struct{ waiter, wait, sender, want string }{
		"one sync queue":     {"queue: SYNC_QUEUE_1", "", "queue: SYNC_QUEUE_1", "holds the sync queue"},
		"two sync queues":    {"queue: SYNC_QUEUE_1", "", "queue: SYNC_QUEUE_2", ""},
		"a durable wait":     {"queue: SYNC_QUEUE_1", "durable: true", "queue: SYNC_QUEUE_1", ""},
		"one order_by value": {byOrder, "", byOrder, "holds its `order_by` value"},
		"other values":       {byOrder, "", `order_by: "${ input.line }"`, ""},
		"other queues":       {byOrder, "", byOrder + ", queue: SYNC_QUEUE_1", ""},
	} {
		_, err := loadAgents(t, `
  paid: {correlate: "${ input.order }", `+test.sender+`}
  order: {steps: [{wait: paid, correlate: "${input.order}", `+test.wait+`}], `+test.waiter+`}`)
		if test.want == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, test.want, name)
		}
	}
}
