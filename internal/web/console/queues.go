package console

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

type queueRow struct {
	admin.Queue
	Description string
	Switch      action
	// Blocked is set while jobs wait for one that is broken or retrying.
	Blocked bool
}

func (c *Console) queues(ctx context.Context, _ url.Values) (page, error) {
	cfg := c.Hub.Config()
	queues, err := c.Hub.Queues(ctx)
	used := map[string]bool{}
	for _, a := range cfg.Agents {
		used[a.Queue] = true
	}
	// The built-in queues that nothing uses go last.
	var busy, idle []queueRow
	for _, q := range queues {
		row, configured := queueRow{Queue: q, Switch: queueSwitch(q)}, cfg.Queues[q.Name]
		row.Blocked = c.queueFinding(ctx, q).Stamp == blocked
		if configured != nil {
			row.Description = configured.Description
		}
		if used[q.Name] || !strings.HasPrefix(q.Name, "SYNC_QUEUE_") || q.Depth+q.Running+q.Retrying+q.Broken > 0 {
			busy = append(busy, row)
		} else {
			idle = append(idle, row)
		}
	}
	return page{"Queues", "queues", append(busy, idle...)}, err
}

const (
	// longWait is how long a job may stand in an open queue before that is worth telling.
	longWait = 5 * time.Minute
	// blocked is the stamp of a queue that waits for a broken or retrying job.
	blocked = "blocked"
)

// queueFindings tells of the queues that hold jobs back, and counts the jobs that wait in all.
func (c *Console) queueFindings(ctx context.Context) (findings []finding, depth int, err error) {
	queues, err := c.Hub.Queues(ctx)
	for _, q := range queues {
		depth += q.Depth
		if f := c.queueFinding(ctx, q); f.Level != "" {
			findings = append(findings, f)
		}
	}
	return findings, depth, err
}

func (c *Console) queueFinding(ctx context.Context, q admin.Queue) (f finding) {
	f = finding{Title: fmt.Sprintf("Queue %s: %s in line", q.Name, counted(q.Depth, "job")), Link: Prefix + "/queues", LinkLabel: "See the queues"}
	if q.Oldest != nil {
		f.Advice = "The oldest has waited " + since(*q.Oldest) + ". "
	}
	switch {
	case q.Paused:
		f.Level, f.Stamp, f.Actions = chosen, "paused", []action{queueSwitch(q)}
		f.Advice += "Events are accepted, but no job starts until you resume it."
		if q.Depth > 0 {
			f.Level = grave
		}
	case q.Depth == 0:
	case !q.BlackoutUntil.IsZero():
		f.Level, f.Stamp = chosen, "blackout"
		f.Advice += "Its blackout ends " + relative(q.BlackoutUntil) + "."
	default:
		f.Level, f.Lines = c.blockers(ctx, q)
		if f.Level != "" {
			f.Stamp = blocked
			f.Advice += "The line moves when these are done or removed:"
		} else if q.Oldest != nil && time.Since(*q.Oldest) > longWait {
			f.Level, f.Stamp = passing, "backlog"
		}
	}
	return f
}

// blockers lists the broken and retrying jobs that a queue waits for. One that is running is no fault.
func (c *Console) blockers(ctx context.Context, q admin.Queue) (worst level, lines []line) {
	if q.Broken+q.Retrying == 0 {
		return "", nil
	}
	for _, id := range q.BlockedBy {
		j, err := c.Hub.Job(ctx, id)
		if err != nil || !j.Status.Allows(job.Requeue) {
			continue // it has moved on
		}
		worst = cmp.Or(worst, passing)
		if j.Status == job.Broken {
			worst = grave
		}
		if len(lines) < mostLines {
			lines = append(lines, line{Text: id + " is " + string(j.Status), Link: link("jobs", id)})
		}
	}
	return worst, lines
}
